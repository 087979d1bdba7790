#include <cmath>

#include "cudnn/layer_checks.hpp"

namespace restride::cudnn {
namespace {

using namespace restride::testing;
using Softmax = DeviceTest;
using SanitizedSoftmax = DeviceTest;

HostArray expected_for(const HostArray& x, const SoftmaxOptions& options) {
  const HostArray powers = x.map([](double value) { return std::exp(value); });
  const HostArray y = zip(powers, fold(powers, options.axes.letters(), sum_of), std::divides());
  return options.mode == SoftmaxMode::log ? y.map([](double value) { return std::log(value); }) : y;
}

Layer forward(const SoftmaxOptions& options) {
  return [options](const Tensors& in, const CallOptions& call) { return softmax(in[0], options, call); };
}

TEST_F(Softmax, TakesEveryPlacementAndTypeForwardAndBackward) {
  const HostArray x = sample(1);
  const HostArray dy = sample(2).map([](double value) { return value / 4; });
  for (const SoftmaxOptions& options : std::vector<SoftmaxOptions>{
           {"C"}, {"W", SoftmaxMode::log}, {"HN", SoftmaxMode::fast}, {"CHW", SoftmaxMode::log}, {"WHCN"}}) {
    SCOPED_TRACE(options.axes.to_string());
    const auto reference = [&](const HostArray& input) { return expected_for(input, options); };
    expect_everywhere({x}, forward(options), [&](const Arrays& in) { return reference(in[0]); });
    expect_gradient_everywhere(
        {reference(x), dy},
        [&](const Tensors& in, const CallOptions& call) { return softmax_gradient(in[0], in[1], options, call); },
        numerical_gradient(reference, x, dy));
  }
}

TEST_F(SanitizedSoftmax, StagesOnlyAxesThatAreApart) {
  expect_direct({sample(3)}, forward({}), all_orders("NCHW"), expected_for(sample(3), {"C"}));
  expect_direct({sample(3)}, forward({"HW"}), {"NCHW", "NWHC", "HWCN"}, expected_for(sample(3), {"HW"}));
  EXPECT_REFUSED(softmax(upload(sample(3), "NHCW", f32), {"HW"}, {.copy = CopyPolicy::never}), copy_required, "NCHW");
}

// cuDNN faults if it is given these two orders itself.
TEST_F(SanitizedSoftmax, GoesFromNchwIntoWhcn) {
  const HostArray x = HostArray::random("NCHW", gpu_is_simulated() ? Index{4, 6, 5, 7} : Index{64, 64, 56, 56}, f32, 4);
  EXPECT_TRUE(agrees(download(softmax(upload(x, "NCHW", f32), {}, {.format = "WHCN"})), expected_for(x, {"C"}), 1e-6));
}

TEST(SoftmaxRoutes, PreferContiguousRowsUnlessTheCopiesCostMore) {
  const Tensor x = Tensor::empty(Format("NCHW"), {64, 64, 56, 56}, f32);
  const Tensor small = Tensor::empty(Format("NCHW"), {2, 10, 5, 6}, f32);
  EXPECT_EQ(explain([&] { return softmax(small); }).route, "NCHW");
  EXPECT_EQ(explain([&] { return softmax(x); }).route, "NHWC");
  EXPECT_EQ(explain([&] { return softmax(x, {}, {.format = "NHWC"}); }).route, "NHWC");
  EXPECT_EQ(explain([&] { return softmax(x, {}, {.format = "fastest"}); }).route, "NHWC");
}

TEST_F(Softmax, BlendsInPlaceAndSurvivesLargeValues) {
  const HostArray large = sample(5).map([](double value) { return value + 1000; });
  const Tensor x = upload(large, "HNWC", f64);
  static_cast<void>(softmax(x, {.axes = "N", .alpha = 2, .beta = -1}, {.out = x, .measure = true}));
  EXPECT_TRUE(agrees(download(x), add(2, expected_for(sample(5), {"N"}), -1, large), 1e-9));
}

TEST_F(Softmax, TakesAnAxisOfExtentOneButNotAMissingOne) {
  const Tensor x = upload(sample(6), "NCHW", f32);
  EXPECT_TRUE(agrees(download(softmax(x.slice('C', {0, 1}))), HostArray::filled("NCHW", {2, 1, 4, 5}, 1), 1e-6));
  EXPECT_REFUSED(softmax(x, {"CQ"}), mismatch, "no axis Q");
}

}  // namespace
}  // namespace restride::cudnn
