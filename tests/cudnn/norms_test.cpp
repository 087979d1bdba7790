#include <cmath>

#include "cudnn/layer_checks.hpp"

namespace restride::cudnn {
namespace {

using namespace restride::testing;
using Norms = DeviceTest;
using SanitizedNorms = DeviceTest;

constexpr double epsilon = 0.25;

/// One of the three norms, with its reference. It is group norm if it has groups, and otherwise works over `along`.
struct Norm {
  std::string along;
  bool centres = true;
  std::int64_t groups = 0;

  /// Each element's mean over its set.
  [[nodiscard]] HostArray mean(const HostArray& x) const {
    if (groups == 0) {
      return fold(x, along, mean_of).broadcast(x.axes, x.extents);
    }
    const HostArray grouped{"NGE", {x.extent('N'), groups, std::ssize(x.values) / x.extent('N') / groups}, x.values};
    return {x.axes, x.extents, fold(grouped, "E", mean_of).broadcast(grouped.axes, grouped.extents).values};
  }
  [[nodiscard]] HostArray centred(const HostArray& x) const { return centres ? add(1, x, -1, mean(x)) : x; }
  [[nodiscard]] HostArray deviation(const HostArray& x) const {
    return mean(centred(x).map([](double value) { return value * value; })).map([](double variance) {
      return std::sqrt(variance + epsilon);
    });
  }
  [[nodiscard]] HostArray standard(const HostArray& x) const { return zip(centred(x), deviation(x), std::divides()); }
  [[nodiscard]] HostArray parameter(const HostArray& x, unsigned seed) const {
    Index extents;
    for (const char axis : along) {
      extents.push_back(x.extent(axis));
    }
    return HostArray::random(along, extents, bf16, seed, 0.5, 1);
  }
  [[nodiscard]] HostArray reference(const HostArray& x) const {
    return add(1, zip(standard(x), parameter(x, 1), std::multiplies()), centres ? 1 : 0, parameter(x, 2));
  }
  [[nodiscard]] HostArray summed(const HostArray& x) const {
    std::string others = x.axes;
    std::erase_if(others, [&](char axis) { return along.find(axis) != std::string::npos; });
    return fold(x, others, sum_of);
  }

  [[nodiscard]] Tensor forward(const Tensor& x, const Tensor& scale, const Tensor& bias,
                               const CallOptions& call) const {
    if (groups > 0) {
      return group_norm(x, groups, scale, bias, {epsilon}, call);
    }
    return centres ? layer_norm(x, along, scale, bias, {epsilon}, call) : rms_norm(x, along, scale, {epsilon}, call);
  }
  [[nodiscard]] NormGradients backward(const Tensor& x, const Tensor& dy, const Tensor& scale,
                                       const CallOptions& call) const {
    if (groups > 0) {
      return group_norm_gradient(x, dy, groups, scale, {epsilon}, call);
    }
    return (centres ? layer_norm_gradient : rms_norm_gradient)(x, dy, along, scale, {epsilon}, call);
  }
};

const std::vector<Norm> norms{{"C"}, {"WC"}, {"HW", false}, {"C", true, 3}, {"C", true, 1}};

Tensor beside(const Tensor& x, const HostArray& array) { return place(array, x.dtype(), {array.axes, Twist::stepped}); }

TEST_F(Norms, TakeEveryPlacementAndType) {
  for (const Norm& norm : norms) {
    expect_everywhere(
        {sample(1)},
        [&](const Tensors& in, const CallOptions& call) {
          return norm.forward(in[0], beside(in[0], norm.parameter(sample(1), 1)),
                              beside(in[0], norm.parameter(sample(1), 2)), call);
        },
        [&](const Arrays& in) { return norm.reference(in[0]); });
  }
}

TEST_F(Norms, GradientsAgreeWithDifferencesInEveryPlacement) {
  for (const Norm& norm : norms) {
    expect_gradient_everywhere(
        {sample(2), sample(3)},
        [&](const Tensors& in, const CallOptions& call) {
          return norm.backward(in[0], in[1], beside(in[0], norm.parameter(sample(2), 1)), call).dx;
        },
        numerical_gradient([&](const HostArray& x) { return norm.reference(x); }, sample(2), sample(3)));
  }
}

/// Checks all results, with parameters of `type` and of float32.
void expect_right(const Norm& norm, const HostArray& x, const std::vector<std::string>& orders, DType type) {
  const HostArray dy = HostArray::random(x.axes, x.extents, bf16, 5);
  const HostArray scale = norm.parameter(x, 1);
  const HostArray standard = norm.standard(x);
  const HostArray g = zip(dy, scale, std::multiplies());
  const HostArray slope = zip(standard, norm.mean(zip(g, standard, std::multiplies())), std::multiplies());
  const HostArray dx = zip(add(1, norm.centred(g), -1, slope), norm.deviation(x), std::divides());
  const HostArray y = norm.reference(x);
  const HostArray dscale = norm.summed(zip(dy, standard, std::multiplies()));
  const double error = tolerance(type) * (type == f32 ? 10 : 1);
  const double sum_error =
      error * std::sqrt(static_cast<double>(x.values.size()) / static_cast<double>(scale.values.size()));
  bool is_wide = false;
  for (const std::string& order : orders) {
    SCOPED_TRACE(order + ' ' + norm.along + ' ' + std::to_string(norm.groups) + ' ' + type.to_string());
    is_wide = !is_wide && type.size() == 2;
    const Tensor weights = upload(scale, norm.along, is_wide ? f32 : type);
    const Tensor input = place(x, type, {order});
    const Destination out(x, type, {order});
    static_cast<void>(
        norm.forward(input, weights, upload(norm.parameter(x, 2), norm.along, weights.dtype()), {.out = out.tensor()}));
    EXPECT_TRUE(agrees(download(out.tensor()), y, error, error));
    const NormGradients d = norm.backward(input, place(dy, type, {order}), weights, {});
    EXPECT_TRUE(agrees(download(d.dx), dx, error, error));
    EXPECT_TRUE(agrees(download(d.dscale.value()), dscale, sum_error, error));
    ASSERT_EQ(d.dbias.has_value(), norm.centres);
    if (norm.centres) {
      EXPECT_TRUE(agrees(download(d.dbias.value()), norm.summed(dy), sum_error, error));
    }
  }
}

TEST_F(SanitizedNorms, AreRightWithWideReadsAndWithOddExtents) {
  for (const Index& extents : {Index{8, 24, 2, 16}, Index{3, 18, 7, 5}}) {
    for (const Norm& norm : {Norm{"C"}, Norm{"CHW", false}, Norm{"C", true, 6}}) {
      expect_right(norm, HostArray::random("NCHW", extents, bf16, 4), {"NCHW", "NHWC", "WHCN", "CHWN", "HNWC"}, bf16);
    }
  }
}

TEST_F(Norms, AreRightInEveryOrderAndOnLongSetsFarFromZero) {
  for (const Norm& norm : {Norm{"C"}, Norm{"HW"}, Norm{"C", false}, Norm{"C", true, 2}, Norm{"C", true, 12}}) {
    expect_right(norm, HostArray::random("NCHW", {4, 12, 3, 8}, f16, 6), all_orders("NCHW"), f16);
    expect_right(norm, HostArray::random("NCHW", {1, 12, 1, 5}, f16, 7), {"NCHW", "WHCN"}, f64);
    expect_right(norm, HostArray::random("NCHW", {2, 12, 45, 52}, f32, 8, 99, 101), {"NCHW", "NHWC", "WHCN"}, f32);
  }
}

TEST_F(Norms, RunInPlaceInPiecesAndWithoutParameters) {
  const Tensor x = upload(sample(9), "WHCN", f32);
  const CallOptions direct{.copy = CopyPolicy::never};
  EXPECT_TRUE(agrees(download(group_norm(x, 3, {}, {}, {epsilon}, direct)), norms[3].standard(sample(9)), 1e-5));
  EXPECT_FALSE(layer_norm_gradient(x, x, "C").dscale.has_value());
  static_cast<void>(layer_norm(x, "C", {}, {}, {epsilon}, {.out = x}));
  EXPECT_TRUE(agrees(download(x), norms[0].standard(sample(9)), 1e-5));
  const Tensor first = upload(sample(9), "NCHW", f32);
  EXPECT_TRUE(agrees(download(group_norm(first, 1, {}, {}, {epsilon}, {.batch_limit = 1})),
                     norms[4].standard(sample(9)), 1e-5));
  EXPECT_TRUE(
      agrees(download(rms_norm(first, "HW", {}, {epsilon}, {.batch_limit = 1})), norms[2].standard(sample(9)), 1e-5));
}

TEST_F(Norms, AnEmptyBatchHasZeroGradients) {
  const Tensor none = upload(sample(10), "NHWC", f32).slice('N', {0, 0});
  const Tensor scale = upload(HostArray::filled("C", {3}, 1), "C", f32);
  for (const Norm& norm : {norms[0], norms[3]}) {
    EXPECT_EQ(norm.forward(none, scale, scale, {}).layout().size(), 0);
    const NormGradients d = norm.backward(none, none, scale, {});
    EXPECT_TRUE(agrees(download(d.dscale.value()), HostArray::filled("C", {3})));
    EXPECT_TRUE(agrees(download(d.dbias.value()), HostArray::filled("C", {3})));
  }
}

TEST_F(Norms, RefuseWhatDoesNotFit) {
  const Tensor x = upload(sample(11), "NCHW", f16);
  const auto vector = [](DType type) { return upload(HostArray::filled("C", {3}, 1), "C", type); };
  EXPECT_REFUSED(layer_norm(x, "T"), mismatch, "no axis T");
  EXPECT_REFUSED(layer_norm(x, ""), invalid_argument, "at least one axis");
  EXPECT_REFUSED(layer_norm(x, "W", vector(f16)), mismatch, "scale has the extents");
  EXPECT_REFUSED(layer_norm(x, "C", vector(f64)), unsupported, "float16 or float32");
  EXPECT_REFUSED(layer_norm(x, "C", vector(f16), vector(f32)), mismatch, "bias is float32");
  EXPECT_REFUSED(rms_norm(x, "C", {}, {-1}), invalid_argument, "epsilon");
  EXPECT_REFUSED(group_norm(x, 2), invalid_argument, "2 groups", "3 channels");
  EXPECT_REFUSED(group_norm(x, 0), invalid_argument, "0 groups");
  EXPECT_REFUSED(layer_norm(x, "CW", {}, {}, {}, {.copy = CopyPolicy::never}), copy_required, "NHCW");
}

}  // namespace
}  // namespace restride::cudnn
