#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "cudnn/layer_checks.hpp"

namespace restride::cudnn {
namespace {

using namespace restride::testing;
using Reductions = DeviceTest;
using SanitizedReductions = DeviceTest;

double expected_for(Row row, ReductionMode mode) {
  const auto total = [&](double start, double (*step)(double, double)) {
    return std::accumulate(row.begin(), row.end(), start, step);
  };
  switch (mode) {
    case ReductionMode::sum:
      return sum_of(row);
    case ReductionMode::product:
      return total(1, [](double so_far, double x) { return so_far * x; });
    case ReductionMode::min:
      return std::ranges::min(row);
    case ReductionMode::max:
      return std::ranges::max(row);
    case ReductionMode::absolute_max:
      return std::max(std::ranges::max(row), -std::ranges::min(row));
    case ReductionMode::mean:
      return mean_of(row);
    case ReductionMode::norm1:
      return total(0, [](double so_far, double x) { return so_far + std::abs(x); });
    case ReductionMode::norm2:
      return total(0, [](double so_far, double x) { return std::hypot(so_far, x); });
    default:
      return total(1, [](double so_far, double x) { return x == 0 ? so_far : so_far * x; });
  }
}

HostArray expected_for(const HostArray& x, const ReductionOptions& options) {
  return fold(x, options.axes.letters(), [&](Row row) { return expected_for(row, options.mode); });
}

Layer reduction(const ReductionOptions& options) {
  return [options](const Tensors& in, const CallOptions& call) { return reduce(in[0], options, call); };
}

constexpr int mode_count = static_cast<int>(ReductionMode::product_without_zeros) + 1;

TEST_F(Reductions, TakeEveryPlacementModeAndType) {
  HostArray x = sample(1);
  x.at({1, 2, 0, 3}) = 0;
  const std::vector<Axes> axes{"HW", "C", "WN", "NHW"};
  for (int mode = 0; mode < mode_count; ++mode) {
    SCOPED_TRACE(mode);
    const ReductionOptions options{axes[(mode + 1) % axes.size()], static_cast<ReductionMode>(mode)};
    expect_everywhere({x}, reduction(options), [&](const Arrays& in) { return expected_for(in[0], options); });
  }
}

TEST_F(SanitizedReductions, StageNothingThatIsDenseInAnyOrder) {
  for (const char* axes : {"C", "NH", "NCHW"}) {
    expect_direct({sample(2)}, reduction({axes}), all_orders("NCHW"), expected_for(sample(2), {axes}));
  }
}

TEST_F(SanitizedReductions, MatchOnRandomShapesThatFillSeveralBlocks) {
  std::mt19937 random(1);
  const std::vector<std::string> orders = all_orders("NCHW");
  for (int round = 0; round < 48; ++round) {
    Index extents{3, round % 2 == 0 ? 8 : 7, round % 3 == 0 ? 1 : 16, round % 5 < 3 ? 200 : 131};
    std::ranges::shuffle(extents, random);
    const std::string axes = orders[random() % orders.size()].substr(random() % 4);
    const DType type = std::array{f16, f32, bf16, f64}[round / 2 % 4];
    const HostArray x = HostArray::random("NCHW", extents, type, round);
    const Tensor input = place(x, type, {orders[random() % orders.size()]});
    SCOPED_TRACE(input.to_string() + " over " + axes);
    const ReductionOptions summed{axes, round % 3 == 0 ? ReductionMode::norm2 : ReductionMode::sum};
    EXPECT_TRUE(agrees(download(reduce(input, summed)), expected_for(x, summed), tolerance(type), tolerance(type)));

    const ReductionOptions extreme{axes, round % 3 == 1 ? ReductionMode::min : ReductionMode::max};
    const Extremes found = reduce_with_indices(input, extreme);
    const HostArray indices = download(found.indices);
    std::size_t output = 0;
    const HostArray pointed_at =
        fold(x, axes, [&](Row row) { return row[static_cast<std::size_t>(indices.values[output++])]; });
    EXPECT_TRUE(agrees(download(found.values), expected_for(x, extreme)));
    EXPECT_TRUE(agrees(pointed_at, expected_for(x, extreme)));
  }
}

TEST_F(SanitizedReductions, TakeASingleElement) {
  const HostArray x = HostArray::random("NCH", {2, 1, 3}, f16, 3);
  for (int mode = 0; mode < mode_count; ++mode) {
    const ReductionOptions options{"C", static_cast<ReductionMode>(mode)};
    EXPECT_TRUE(agrees(download(reduce(upload(x, "HCN", f16), options)), expected_for(x, options), 1e-3)) << mode;
  }
  const Extremes found = reduce_with_indices(upload(x, "NCH", f32), {"C", ReductionMode::min});
  EXPECT_TRUE(agrees(download(found.indices), HostArray::filled("NH", {2, 3}, 0)));
  EXPECT_TRUE(agrees(download(reduce(upload(HostArray::filled("", {}, 3), "", f32))), HostArray::filled("", {}, 3)));
}

TEST_F(Reductions, CountIndicesInTheOrderOfTheNamedAxesFromEveryPlacement) {
  const HostArray x = sample(4);
  for (const ReductionOptions& options : std::vector<ReductionOptions>{{"C", ReductionMode::max},
                                                                       {"HW", ReductionMode::min},
                                                                       {"WH", ReductionMode::max},
                                                                       {"WNC", ReductionMode::min}}) {
    const HostArray places = fold(x, options.axes.letters(), [&](Row row) {
      return static_cast<double>(std::ranges::find(row, expected_for(row, options.mode)) - row.begin());
    });
    for (const Placement& placement : all_placements("NCHW", true)) {
      for (const DType& type : {f16, bf16, f32, f64}) {
        const Extremes found = reduce_with_indices(place(x, type, placement), options);
        ASSERT_TRUE(agrees(download(found.values), expected_for(x, options))) << placement;
        ASSERT_TRUE(agrees(download(found.indices), places)) << placement << " over " << options.axes.letters();
      }
    }
  }
}

TEST_F(Reductions, BlendKeepAxesAndTakeManyOfThem) {
  const Tensor x = upload(sample(5), "NHWC", f64);
  EXPECT_TRUE(agrees(download(reduce(x)), expected_for(sample(5), {"NCHW"}), 1e-12));
  EXPECT_EQ(reduce(x, {"HW"}, {.format = "NCHW"}).layout().extent('H'), 1);
  const HostArray old = HostArray::random("NC", {2, 3}, f64, 6);
  const ReductionOptions options{.axes = "HW", .mode = ReductionMode::max, .alpha = -2, .beta = 3};
  EXPECT_TRUE(agrees(download(reduce(x, options, {.out = upload(old, "CN", f64)})),
                     add(-2, expected_for(sample(5), options), 3, old), 1e-12));
  const HostArray many = HostArray::random("ABDEFGIJKL", Index(10, 2), f64, 7);
  EXPECT_TRUE(agrees(download(reduce(upload(many, many.axes, f64), {"ADFIK"})), expected_for(many, {"ADFIK"}), 1e-12));
}

TEST_F(Reductions, KeepTheNanPolicyAndRefuseWhatDoesNotFit) {
  const Tensor x = upload({"X", {3}, {1, not_a_number, 2}}, "X", f32);
  EXPECT_TRUE(std::isnan(download(reduce(x, {.mode = ReductionMode::max})).values[0]));
  EXPECT_EQ(download(reduce(x, {.mode = ReductionMode::max, .propagate_nan = false})).values[0], 2);
  EXPECT_REFUSED(reduce(x, {"Q"}), mismatch, "no axis Q");
  EXPECT_REFUSED(reduce_with_indices(x, {}), invalid_argument, "min and max");
}

TEST_F(Reductions, OfNoElementsGiveTheNeutralValue) {
  const Tensor none = upload(sample(1), "NHWC", f16).slice('H', {0, 0});
  for (const auto& [mode, value] : {std::pair(ReductionMode::sum, 0.0),
                                    {ReductionMode::product, 1.0},
                                    {ReductionMode::norm2, 0.0},
                                    {ReductionMode::mean, not_a_number}}) {
    EXPECT_TRUE(agrees(download(reduce(none, {"HW", mode})), HostArray::filled("NC", {2, 3}, value)));
  }
  EXPECT_REFUSED(reduce(none, {"HW", ReductionMode::max}), unsupported, "empty");
}

TEST_F(Reductions, GiveTheGradientOfAConvolutionsBias) {
  expect_everywhere(
      {sample(8)},
      [](const Tensors& in, const CallOptions& call) { return convolution_bias_gradient(in[0], {}, call); },
      [](const Arrays& in) { return fold(in[0], "NHW", sum_of); });
  const Tensor bias = upload({"C", {2}, {10, 20}}, "C", f32);
  const Tensor dy = upload({"CL", {2, 3}, {1, 2, 3, 4, 5, 6}}, "LC", f32);
  EXPECT_TRUE(agrees(download(convolution_bias_gradient(dy, {2, 1}, {.out = bias})), {"C", {2}, {22, 50}}));
}

}  // namespace
}  // namespace restride::cudnn
