#include "cudnn/attention_reference.hpp"
#include "cudnn/placements.hpp"
#include "restride/cudnn/explain.hpp"
#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace restride::cudnn {
namespace {

using namespace restride::testing;

AttentionSpec projected(DType type) { return {3, 8, 6, 9, 5, 5, 10, 8, true, type}; }

class Attention : public DeviceTest {
 protected:
  [[nodiscard]] ::testing::AssertionResult is_right(const AttentionLayer& layer, const AttentionOptions& options,
                                                    const char* format = "TNBC") const {
    const DType type = layer.weights.spec().dtype;
    const Tensor y = attention(upload(q, format, type), upload(k, format, type), upload(v, format, type), layer.weights,
                               options, {.copy = CopyPolicy::never});
    return agrees(download(y), layer.reference(q, k, v, options), tolerance(type), tolerance(type));
  }

  void share_one_beam() {
    k = HostArray::random("NBTC", {2, 1, 7, 6}, f16, 4);
    v = HostArray::random("NBTC", {2, 1, 7, 9}, f16, 5);
  }

  HostArray q = HostArray::random("NBTC", {2, 3, 4, 8}, f16, 1);
  HostArray k = HostArray::random("NBTC", {2, 3, 7, 6}, f16, 2);
  HostArray v = HostArray::random("NBTC", {2, 3, 7, 9}, f16, 3);
};
using SanitizedAttention = Attention;

TEST_F(Attention, TakesEveryPlacementInEveryType) {
  const std::vector<Placement> sources = all_placements("NBTC");
  const std::vector<Placement> destinations = all_placements("NBTC", true);
  for (const DType& type : {f16, f32, f64}) {
    const AttentionLayer layer(projected(type));
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const auto other = [&](std::size_t step) { return sources[((i * step) + 1) % sources.size()]; };
      const Tensor queries = place(q, type, sources[i]);
      const Tensor keys = place(k, type, other(2));
      const Tensor values = place(v, type, other(5));
      const AttentionOptions options{.residual = place(v, type, other(7)).slice('T', {0, 4}).slice('C', {0, 8}),
                                     .query_lengths = {4, 1, 2, 3, 4, 2},
                                     .key_lengths = {3, 7, 5, 1, 6, 2}};
      const HostArray expected = layer.reference(download(queries), download(keys), download(values), options);
      const Destination y(expected, type, destinations[(i * 11) % destinations.size()]);
      for (const CallOptions& call : {CallOptions{}, CallOptions{.out = y.tensor()}}) {
        EXPECT_TRUE(agrees(download(attention(queries, keys, values, layer.weights, options, call)), expected,
                           tolerance(type), tolerance(type)))
            << type.to_string() << ' ' << sources[i];
      }
      EXPECT_TRUE(y.surroundings_intact());
    }
  }
}

TEST_F(SanitizedAttention, TakesItsOrdersWithoutACopy) {
  const AttentionLayer layer(projected(f32));
  for (const char* format : {"TNBC", "TBNC", "NBTC", "BNTC"}) {
    const AttentionOptions options{upload(q, format, f32), {4, 1, 2, 3, 4, 2}, {3, 7, 5, 1, 6, 2}};
    EXPECT_TRUE(is_right(layer, options, format)) << format;
  }
  share_one_beam();
  for (const std::string& order : all_orders("NBT")) {
    EXPECT_TRUE(is_right(layer, {.query_lengths = {4, 1, 2, 3, 4, 2}, .key_lengths = {7, 4}}, (order + 'C').c_str()))
        << order;
  }
}

TEST_F(Attention, StagesOnlyTheOperandThatDisagrees) {
  const AttentionLayer layer(projected(f32));
  Explanation report;
  const Tensor y = attention(upload(q, "BNTC", f32), upload(k, "TNBC", f32), upload(v, "BNTC", f32), layer.weights, {},
                             {.report = &report});
  EXPECT_EQ(y.layout(), upload(q, "BNTC", f32).layout());
  EXPECT_EQ(report.staged_count(), 1);
  EXPECT_TRUE(report.operands.at(1).copied());
}

TEST_F(Attention, AnyProjectionMayBeLeftOut) {
  share_one_beam();
  for (unsigned choice = 0; choice < 32; ++choice) {
    const auto has = [&](unsigned bit) { return (choice >> bit & 1U) != 0; };
    const std::int64_t common = has(0) ? (has(1) ? 5 : 6) : 8;
    const std::int64_t key_size = has(0) || has(1) ? 6 : 8;
    k = HostArray::random("NBTC", {2, 1, 7, key_size}, f16, 6);
    const AttentionLayer layer(
        {3, 8, key_size, 9, has(0) ? common : 0, has(1) ? common : 0, has(2) ? 10 : 0, has(3) ? 11 : 0, has(4), f64});
    EXPECT_TRUE(is_right(layer, {.scale = 0.75})) << choice;
  }
}

TEST_F(Attention, SeesOnlyItsWindow) {
  const AttentionLayer layer(projected(f64));
  EXPECT_TRUE(is_right(layer, {.causal = true}));
  EXPECT_TRUE(is_right(layer, {.window_start = {0, 2, 3, 6}}));
  EXPECT_TRUE(is_right(
      layer,
      {.query_lengths = {2, 4}, .key_lengths = {7, 5}, .window_start = {1, 0, 4, 2}, .window_stop = {3, 7, 99, 6}}));
  // Empty windows, of each kind.
  EXPECT_TRUE(is_right(
      layer, {.key_lengths = {7, 2}, .window_start = {0, 9, 3, 2}, .window_stop = {0, 9, 5, 4}, .causal = true}));
}

TEST_F(SanitizedAttention, DecodesStepByStepIntoOneTensor) {
  const AttentionLayer layer(projected(f32));
  for (const char* format : {"TNBC", "NBTC"}) {
    const Tensor queries = upload(q, format, f32);
    AttentionOptions options{
        .residual = queries, .query_lengths = {4, 1, 2, 3, 4, 2}, .window_start = {0, 0, 1, 2}, .causal = true};
    const HostArray expected = layer.reference(q, k, v, options);
    const Destination y(expected, f32, {format});
    for (const std::int64_t t : {2, 0, 3, 1}) {
      options.step = t;
      static_cast<void>(attention(queries, upload(k, format, f32), upload(v, format, f32), layer.weights, options,
                                  {.out = y.tensor().slice('T', {t, t + 1})}));
    }
    EXPECT_TRUE(agrees(download(y.tensor()), expected, tolerance(f32))) << format;
  }
}

TEST_F(Attention, GivesTheSameThroughFlashAttention) {
  const auto check = [&](const AttentionLayer& layer, const AttentionOptions& options, const char* format) {
    Explanation report;
    const Tensor y = attention(upload(q, format, f16), upload(k, format, f16), upload(v, format, f16), layer.weights,
                               options, {.report = &report});
    HostArray expected = layer.reference(q, k, v, options);
    if (options.step) {
      expected = download(upload(expected, "NBTC", f64).slice('T', {options.step, *options.step + 1}));
    }
    EXPECT_TRUE(agrees(download(y), expected, 2 * tolerance(f16), tolerance(f16))) << report.to_string();
    EXPECT_EQ(report.kernel, gpu_is_simulated() ? "cuDNN" : "cuDNN's flash attention");
  };
  const AttentionLayer layer({3, 16, 8, 24, 8, 8, 16, 16, true, f16});
  for (const std::int64_t steps : {11, 12, 13}) {  // The later ones are padded.
    const std::int64_t key_beams = steps == 12 ? 1 : 2;
    q = HostArray::random("NBTC", {3, 2, steps, 16}, f16, 1);
    k = HostArray::random("NBTC", {3, key_beams, steps + 8, 8}, f16, 2);
    v = HostArray::random("NBTC", {3, key_beams, steps + 8, 24}, f16, 3);
    check(layer, {}, "NBTC");
    check(layer,
          {.residual = upload(q, "NBTC", f16), .query_lengths = {4, 11, 1}, .key_lengths = {9, 2, 19}, .causal = true},
          "TNBC");
    check(layer, {.query_lengths = {4, 11, 1}, .causal = true, .step = 3}, "BNTC");
  }
  check(AttentionLayer({3, 16, 8, 24, 8, 0, 0, 0, false, f16}), {.scale = 0.5}, "NBTC");
}

TEST_F(Attention, GrowingKeysShareTheirKernels) {
  const AttentionLayer layer({7, 16, 8, 24, 8, 8, 8, 16, false, f16});
  q = HostArray::random("NBTC", {1, 1, 1, 16}, f16, 1);
  for (std::int64_t steps = 20; steps < 24; ++steps) {
    k = HostArray::random("NBTC", {1, 1, steps, 8}, f16, 2);
    v = HostArray::random("NBTC", {1, 1, steps, 24}, f16, 3);
    Explanation report;
    const Tensor y = attention(upload(q, "NBTC", f16), upload(k, "NBTC", f16), upload(v, "NBTC", f16), layer.weights,
                               {}, {.report = &report});
    EXPECT_TRUE(agrees(download(y), layer.reference(q, k, v), 2 * tolerance(f16), tolerance(f16)));
    EXPECT_EQ(report.staged_count() > 0, steps > 20 && !gpu_is_simulated()) << report.to_string();
  }
}

TEST_F(Attention, ProjectsOneSequenceThreeWays) {
  for (const bool bias : {false, true}) {
    const AttentionLayer layer({bias ? 3 : 5, 16, 16, 16, 8, 8, 8, 32, bias, f16});
    q = HostArray::random("NBTC", {3, 1, 11, 16}, f16, 1);
    k = HostArray::random("NBTC", {3, 1, 19, 16}, f16, 2);
    const Tensor own = upload(q, "NBTC", f16);
    const Tensor other = upload(k, "NBTC", f16);
    EXPECT_TRUE(agrees(download(attention(own, own, own, layer.weights)), layer.reference(q, q, q), 2 * tolerance(f16),
                       tolerance(f16)));
    EXPECT_TRUE(agrees(download(attention(own, other, other, layer.weights)), layer.reference(q, k, k),
                       2 * tolerance(f16), tolerance(f16)));
  }
}

TEST_F(Attention, AxesMayBeAbsentOrHaveOtherLetters) {
  const AttentionLayer layer(projected(f32));
  q = HostArray::random("NBTC", {2, 1, 1, 8}, f16, 7);
  share_one_beam();
  const Tensor y =
      attention(upload(q, "NBTC", f32).to("NC").rename("BE"), upload(k, "NBTC", f32).to("NTC").rename("BSE"),
                upload(v, "NBTC", f32).to("TNC").rename("SBE"), layer.weights, {},
                {.roles = {.batch = 'B', .channel = 'E', .time = 'S', .beam = 'W'}});
  EXPECT_EQ(y.layout().axes(), Axes("BE"));
  EXPECT_TRUE(agrees(download(y.rename("NC").to("NBTC")), layer.reference(q, k, v), tolerance(f32)));
}

TEST_F(Attention, RefusesWhatDoesNotFit) {
  const AttentionLayer layer(projected(f32));
  const Tensor queries = upload(q, "TNBC", f32);
  const Tensor keys = upload(k, "TNBC", f32);
  const Tensor values = upload(v, "TNBC", f32);
  const auto with = [&](const AttentionOptions& options) {
    return attention(queries, keys, values, layer.weights, options);
  };
  EXPECT_REFUSED(with({.query_lengths = {1, 2, 3}}), mismatch, "3 query_lengths for 6");
  EXPECT_REFUSED(with({.key_lengths = {7, 8}}), out_of_range, "length 8", "1 to 7");
  EXPECT_REFUSED(with({.query_lengths = {0, 4}}), out_of_range, "length 0");
  EXPECT_REFUSED(with({.window_stop = {1, 2}}), mismatch, "window_stop has 2");
  EXPECT_REFUSED(with({.window_start = {0, 3, 0, 0}, .window_stop = {1, 2, 3, 4}}), out_of_range, "step 1");
  EXPECT_REFUSED(with({.step = 4}), out_of_range, "step is 4");
  EXPECT_REFUSED(with({.scale = -1}), invalid_argument, "scale");
  EXPECT_REFUSED(with({.residual = queries.slice('T', {0, 3}), .step = 1}), mismatch, "residual");
  EXPECT_REFUSED(attention(queries, values, values, layer.weights), mismatch, "k has the extents");
  EXPECT_REFUSED(attention(queries, keys.slice('B', {0, 2}), values, layer.weights), mismatch, "k has the extents");
  EXPECT_REFUSED(attention(queries, keys, values.slice('T', {1}), layer.weights), mismatch, "v has the extents");
  EXPECT_REFUSED(attention(upload(q, "TNBC", f16), keys, values, layer.weights), mismatch, "q is float16");
  EXPECT_REFUSED(attention(queries, keys, values, layer.weights, {}, {.out = queries}), overlap, "overlaps q");
  EXPECT_EQ(attention(queries.slice('N', {0, 0}), keys.slice('N', {0, 0}), values.slice('N', {0, 0}), layer.weights)
                .layout()
                .size(),
            0);
}

}  // namespace
}  // namespace restride::cudnn
