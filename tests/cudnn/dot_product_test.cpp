#include <algorithm>
#include <cmath>

#include "cudnn/layer_checks.hpp"

namespace restride::cudnn {
namespace {

using namespace restride::testing;

/// cuDNN compiles these kernels, so the simulation has none.
class DotProduct : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (gpu_is_simulated()) {
      GTEST_SKIP() << "flash attention needs a real GPU";
    }
  }
};
using SanitizedDotProduct = DotProduct;
using DotProductPlans = DeviceTest;

struct Sizes {
  std::int64_t samples = 2, heads = 4, key_heads = 4, queries = 37, keys = 53, features = 16, value_features = 16;
};

/// Random operands, and all results in float64.
struct Problem {
  Problem(const Sizes& s, DotProductOptions given, const std::optional<Index>& bias_extents = {})
      : options(std::move(given)),
        q(HostArray::random("NHTC", {s.samples, s.heads, s.queries, s.features}, bf16, 1)),
        k(HostArray::random("NHTC", {s.samples, s.key_heads, s.keys, s.features}, bf16, 2)),
        v(HostArray::random("NHTC", {s.samples, s.key_heads, s.keys, s.value_features}, bf16, 3)),
        dy(HostArray::random("NHTC", {s.samples, s.heads, s.queries, s.value_features}, bf16, 4)),
        bias(bias_extents ? HostArray::random("NHTK", *bias_extents, bf16, 5)
                          : HostArray::filled("NHTK", {1, 1, 1, s.keys})),
        has_bias(bias_extents.has_value()) {
    Index row(3);
    do {
      if (options.query_lengths.empty() || row[2] < options.query_lengths[row[0]]) {
        attend(s, row[0], row[1], row[2]);
      }
    } while (advance(row, {s.samples, s.heads, s.queries}));
  }

  void attend(const Sizes& s, std::int64_t n, std::int64_t h, std::int64_t t) {
    const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(s.features)));
    const std::int64_t g = h / (s.heads / s.key_heads);
    const std::int64_t seen =
        std::min(options.key_lengths.empty() ? s.keys : options.key_lengths[n], options.causal ? t + 1 : s.keys);
    const auto in_bias = [&](std::int64_t j) {
      return Index{n % bias.extents[0], h % bias.extents[1], t % bias.extents[2], j};
    };
    std::vector<double> weights(seen);
    std::vector<double> dweights(seen);
    for (std::int64_t j = 0; j < seen; ++j) {
      for (std::int64_t c = 0; c < s.features; ++c) {
        weights[j] += scale * q.at({n, h, t, c}) * k.at({n, g, j, c});
      }
      weights[j] = std::exp(weights[j] + bias.at(in_bias(j)));
    }
    const double total = sum_of(weights);
    double level = 0;
    for (std::int64_t j = 0; j < seen; ++j) {
      weights[j] /= total;
      for (std::int64_t c = 0; c < s.value_features; ++c) {
        y.at({n, h, t, c}) += weights[j] * v.at({n, g, j, c});
        dv.at({n, g, j, c}) += weights[j] * dy.at({n, h, t, c});
        dweights[j] += dy.at({n, h, t, c}) * v.at({n, g, j, c});
      }
      level += weights[j] * dweights[j];
    }
    for (std::int64_t j = 0; j < seen; ++j) {
      const double dscore = weights[j] * (dweights[j] - level);
      dbias.at(in_bias(j)) += dscore;
      for (std::int64_t c = 0; c < s.features; ++c) {
        dq.at({n, h, t, c}) += scale * dscore * k.at({n, g, j, c});
        dk.at({n, g, j, c}) += scale * dscore * q.at({n, h, t, c});
      }
    }
  }

  /// Returns what training did.
  Explanation check(DType type, const std::vector<Placement>& places = {{"NHTC"}}) {
    const auto up = [&](const HostArray& array, std::size_t i) {
      return place(array, type, places[i % places.size()]);
    };
    const auto is_near = [&](const Tensor& got, const HostArray& wanted) {
      const double largest = std::ranges::max(wanted.map([](double value) { return std::abs(value); }).values);
      return agrees(download(got), wanted, (type == f16 ? 3e-3 : 2e-2) * std::max(largest, 0.1));
    };
    const Tensors in{up(q, 0), up(k, 1), up(v, 2)};
    if (has_bias) {
      options.bias = upload(bias, "NHTK", type);
    }
    Explanation report;
    const Destination out(y, type, places.back());
    const DotProductResult result =
        scaled_dot_product_attention_training(in[0], in[1], in[2], options, {.out = out.tensor(), .report = &report});
    EXPECT_TRUE(is_near(result.y, y));
    const DotProductGradients d =
        scaled_dot_product_attention_gradient(in[0], in[1], in[2], result.y, up(dy, 3), result.statistics, options);
    EXPECT_TRUE(is_near(d.dq, dq));
    EXPECT_TRUE(is_near(d.dk, dk));
    EXPECT_TRUE(is_near(d.dv, dv));
    EXPECT_TRUE(!options.bias_gradient || is_near(d.dbias.value(), dbias));
    EXPECT_TRUE(out.surroundings_intact());
    return report;
  }

  static HostArray zeros_like(const HostArray& array) { return HostArray::filled(array.axes, array.extents); }

  DotProductOptions options;
  HostArray q, k, v, dy, bias;
  bool has_bias;
  HostArray y = zeros_like(dy), dq = zeros_like(q), dk = zeros_like(k), dv = zeros_like(v), dbias = zeros_like(bias);
};

TEST_F(DotProduct, IsRightInEveryOrder) {
  Problem problem({}, {});
  for (const std::string& order : all_orders("NHTC")) {
    SCOPED_TRACE(order);
    EXPECT_EQ(problem.check(bf16, {{order}}).staged_count(), order.back() == 'C' ? 0 : 4);
  }
  problem.check(f16,
                {{"NTHC"}, {"NHCT", Twist::flipped}, {"NHTC", Twist::misaligned}, {"TNHC"}, {"NHTC", Twist::cropped}});
}

TEST_F(SanitizedDotProduct, MasksLengthsAndTheFutureWithSharedHeads) {
  const Sizes sizes{3, 6, 2, 131, 197, 24, 24};
  Problem(sizes, {.causal = true, .scale = 0.3, .query_lengths = {131, 1, 70}, .key_lengths = {130, 197, 3}})
      .check(f16);
}

TEST_F(DotProduct, TakesOtherSizes) {
  for (const Sizes& sizes : {Sizes{1, 1, 1, 1, 1, 8, 8}, Sizes{2, 4, 1, 1, 75, 64, 64}, Sizes{2, 3, 3, 150, 29, 40, 72},
                             Sizes{1, 2, 2, 33, 128, 128, 128}}) {
    for (const bool causal : {false, true}) {
      SCOPED_TRACE(std::to_string(sizes.keys) + (causal ? " causal" : ""));
      Problem(sizes, {.causal = causal, .deterministic = causal}).check(bf16, {{"NTHC"}});
    }
  }
}

TEST_F(DotProduct, AddsABiasAndGivesItsGradient) {
  for (const Index& extents :
       {Index{1, 4, 37, 53}, Index{2, 4, 37, 53}, Index{2, 1, 37, 53}, Index{1, 1, 37, 53}, Index{2, 1, 1, 53}}) {
    SCOPED_TRACE(::testing::PrintToString(extents));
    Problem({}, {.bias_gradient = extents[2] > 1}, extents).check(f16);
  }
  Problem({}, {.causal = true, .key_lengths = {20, 53}, .bias_gradient = true}, Index{1, 4, 37, 53}).check(bf16);
}

TEST_F(DotProduct, TakesSlicesOfOneProjectionDirectly) {
  const Problem problem({.keys = 37}, {});
  const Tensor fused = Tensor::empty(Format("NTPHC"), {2, 37, 3, 4, 16}, f16, Device::cuda());
  Tensors parts;
  for (const HostArray* part : {&problem.q, &problem.k, &problem.v}) {
    const auto index = std::ssize(parts);
    parts.push_back(fused.slice('P', {index, index + 1}).drop_axis('P').view("NHTC"));
    store(*part, parts.back());
  }
  const Tensor y = scaled_dot_product_attention(parts[0], parts[1], parts[2], {}, {.copy = CopyPolicy::never});
  EXPECT_TRUE(agrees(download(y), problem.y, 2e-3));
  EXPECT_TRUE(y.layout().is_dense(Order("NTHC")));
}

TEST_F(DotProduct, GivesTheSameBitsWhenAskedTo) {
  const Problem problem({2, 4, 2, 70, 530, 16, 16}, {.deterministic = true});
  const Tensors in{upload(problem.q, "NHTC", f16), upload(problem.k, "NHTC", f16), upload(problem.v, "NHTC", f16),
                   upload(problem.dy, "NHTC", f16)};
  const DotProductResult result = scaled_dot_product_attention_training(in[0], in[1], in[2]);
  const auto gradients = [&] {
    const DotProductGradients d =
        scaled_dot_product_attention_gradient(in[0], in[1], in[2], result.y, in[3], result.statistics, problem.options);
    return std::array{download(d.dq).values, download(d.dk).values, download(d.dv).values};
  };
  const auto first = gradients();
  EXPECT_TRUE(gradients() == first && gradients() == first);
}

TEST_F(DotProduct, GrowingKeysShareTheirKernels) {
  for (std::int64_t keys = 124; keys < 133; ++keys) {
    const Explanation report = Problem({1, 5, 5, 1, keys, 32, 32}, {}).check(f16);
    EXPECT_EQ(report.route, keys == 124 ? "as stored" : "padded steps");
  }
  for (std::int64_t steps = 20; steps < 23; ++steps) {
    Problem({1, 7, 7, steps, steps, 32, 32}, {.causal = true, .bias_gradient = true}, Index{1, 7, steps, steps})
        .check(f16);
  }
}

TEST_F(DotProductPlans, SayWhyAnOperandIsStaged) {
  const Problem problem({}, {});
  const Tensor q = place(problem.q, f16, {"NHCT"});
  const Tensor k = place(problem.k, f16, {"TNHC"}).slice('T', {.step = 2});
  const Tensor v = upload(HostArray::filled("NHTC", {2, 4, 27, 20}), "NHTC", f16).slice('C', {0, 16});
  const Explanation plan =
      explain([&](const CallOptions& call) { static_cast<void>(scaled_dot_product_attention(q, k, v, {}, call)); }, {});
  EXPECT_EQ(plan.operands.at(0).reason, "its axis C is not contiguous");
  EXPECT_FALSE(plan.operands.at(1).copied());
  EXPECT_EQ(plan.operands.at(2).reason, "its rows do not start at multiples of 16 bytes");
}

TEST_F(DotProductPlans, RefusalsNameTheLimit) {
  const auto zeros = [](const Index& extents, DType type = f16, const char* axes = "NHTC") {
    return upload(HostArray::filled(axes, extents), axes, type);
  };
  const Tensor q = zeros({2, 4, 3, 8});
  const auto alone = [](const Tensor& x) { return scaled_dot_product_attention(x, x, x); };
  EXPECT_REFUSED(alone(zeros({2, 4, 3, 8}, f32)), unsupported, "float16 or bfloat16");
  EXPECT_REFUSED(alone(zeros({2, 4, 3, 12})), unsupported, "12 features", "multiples of 8 up to 256");
  EXPECT_REFUSED(alone(zeros({1, 1, 1, 264})), unsupported, "264 features", "256");
  EXPECT_REFUSED(scaled_dot_product_attention(q, q.slice('H', {1}), q.slice('H', {1})), mismatch, "3 heads",
                 "divide the 4");
  EXPECT_REFUSED(scaled_dot_product_attention(q, q, q.slice('T', {1})), mismatch, "v has the extents");
  EXPECT_REFUSED(scaled_dot_product_attention(q, q, q, {.scale = 0}), invalid_argument, "positive");
  EXPECT_REFUSED(scaled_dot_product_attention(q, q, q, {.bias = q}), mismatch, "axis K");
  EXPECT_REFUSED(scaled_dot_product_attention(q, q, q, {.bias = zeros({3, 4}, f16, "TK")}), mismatch,
                 "bias has the extents");
  EXPECT_REFUSED(scaled_dot_product_attention(q, q, q, {.key_lengths = {3, 4}}), out_of_range, "length 4");
}

}  // namespace
}  // namespace restride::cudnn
