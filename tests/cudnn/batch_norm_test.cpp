#include <cmath>

#include "cudnn/layer_checks.hpp"

namespace restride::cudnn {
namespace {

using namespace restride::testing;
using BatchNorm = DeviceTest;
using SanitizedBatchNorm = DeviceTest;

constexpr double epsilon = 0.25;

/// Parameters for one mode, and the reference that uses them.
struct Model {
  explicit Model(bool per_activation) : options{per_activation, epsilon}, over(per_activation ? "N" : "NHW") {}

  [[nodiscard]] HostArray parameter(unsigned seed) const {
    const HostArray like = fold(sample(0), over, sum_of);
    return HostArray::random(like.axes, like.extents, f32, seed, 0.5, 1);
  }
  /// Stored in reverse, which no route takes directly.
  [[nodiscard]] static Tensor beside(const Tensor& x, const HostArray& array) {
    return place(array, x.dtype() == f64 ? f64 : f32, {{array.axes.rbegin(), array.axes.rend()}, Twist::stepped});
  }
  [[nodiscard]] HostArray mean(const HostArray& x) const { return fold(x, over, mean_of); }
  [[nodiscard]] HostArray variance(const HostArray& x) const {
    return mean(add(1, x, -1, mean(x)).map([](double value) { return value * value; }));
  }
  [[nodiscard]] static HostArray inverse(const HostArray& variance) {
    return variance.map([](double value) { return 1 / std::sqrt(value + epsilon); });
  }
  [[nodiscard]] HostArray standard(const HostArray& x) const {
    return zip(add(1, x, -1, mean(x)), inverse(variance(x)), std::multiplies());
  }
  [[nodiscard]] HostArray affine(const HostArray& x) const { return add(1, zip(x, scale, std::multiplies()), 1, bias); }

  BatchNormOptions options;
  std::string over;
  HostArray scale = parameter(1);
  HostArray bias = parameter(2);
  HostArray old_mean = parameter(3);
  HostArray old_variance = parameter(4);
};

TEST_F(BatchNorm, InfersFromEveryPlacementAndType) {
  for (const Model& model : {Model(false), Model(true)}) {
    expect_everywhere(
        {sample(5)},
        [&](const Tensors& in, const CallOptions& call) {
          const auto up = [&](const HostArray& array) { return Model::beside(in[0], array); };
          return batch_norm(in[0], up(model.scale), up(model.bias), up(model.old_mean), up(model.old_variance),
                            model.options, call);
        },
        [&](const Arrays& in) {
          return model.affine(
              zip(add(1, in[0], -1, model.old_mean), Model::inverse(model.old_variance), std::multiplies()));
        });
  }
}

TEST_F(BatchNorm, TrainsFromEveryPlacementAndType) {
  for (const Model& model : {Model(false), Model(true)}) {
    const double count = model.options.per_activation ? 2 : 40;
    const auto train = [&](const Tensors& in, const CallOptions& call) {
      const auto up = [&](const HostArray& array) { return Model::beside(in[0], array); };
      const RunningStatistics running{up(model.old_mean), up(model.old_variance), 0.25};
      const BatchNormResult result =
          batch_norm_training(in[0], up(model.scale), up(model.bias), running, model.options, call);
      const HostArray mean = model.mean(download(in[0]));
      const HostArray variance = model.variance(download(in[0]));
      EXPECT_TRUE(agrees(download(result.mean), mean, 1e-4));
      EXPECT_TRUE(agrees(download(result.inverse_deviation), Model::inverse(variance), 1e-4));
      EXPECT_TRUE(agrees(download(running.mean), add(0.75, model.old_mean, 0.25, mean), 1e-4));
      EXPECT_TRUE(agrees(download(running.variance),
                         add(0.75, model.old_variance, 0.25 * count / (count - 1), variance), 1e-4));
      return result.y;
    };
    expect_everywhere({sample(6)}, train, [&](const Arrays& in) { return model.affine(model.standard(in[0])); });
  }
}

TEST_F(BatchNorm, GradientsMatchFiniteDifferencesInEveryPlacementAndType) {
  const HostArray x = sample(7);
  const HostArray dy = sample(8);
  for (const Model& model : {Model(false), Model(true)}) {
    const HostArray standard = model.standard(x);
    const HostArray dscale =
        numerical_gradient([&](const HostArray& at) { return zip(standard, at, std::multiplies()); }, model.scale, dy);
    const auto differentiate = [&](const Tensors& in, const CallOptions& call) {
      const auto up = [&](const HostArray& array) { return Model::beside(in[0], array); };
      const BatchNormGradients gradients = batch_norm_gradient(
          in[0], in[1], up(model.scale), up(model.mean(x)), up(Model::inverse(model.variance(x))), model.options, call);
      EXPECT_TRUE(agrees(download(gradients.dscale), dscale, 1e-3));
      EXPECT_TRUE(agrees(download(gradients.dbias), fold(dy, model.over, sum_of), 1e-3));
      return gradients.dx;
    };
    expect_gradient_everywhere(
        {x, dy}, differentiate,
        numerical_gradient([&](const HostArray& at) { return model.affine(model.standard(at)); }, x, dy));
  }
}

TEST_F(SanitizedBatchNorm, TakesItsOwnOrdersDirectly) {
  for (const Model& model : {Model(false), Model(true)}) {
    expect_direct(
        {sample(9), model.scale, model.bias},
        [&](const Tensors& in, const CallOptions& call) {
          return batch_norm_training(in[0], in[1], in[2], {}, model.options, call).y;
        },
        {"NCHW", "NHWC", model.options.per_activation ? "NWCH" : "NCHW"}, model.affine(model.standard(sample(9))));
  }
}

TEST_F(SanitizedBatchNorm, BlendsAtAnyRankAndSplitsLongBatches) {
  const Tensor four = upload({"F", {2}, {4, 4}}, "F", f32);
  for (const HostArray& x : {HostArray::random("NC", {66000, 2}, f32, 10), HostArray::random("LC", {5, 2}, f32, 11),
                             HostArray::random("NCXDHW", {3, 2, 4, 5, 6, 7}, f32, 12)}) {
    const Tensor y = batch_norm(upload(x, x.axes, f32), four, four, four, four, {.epsilon = 12, .alpha = 2, .beta = 3},
                                {.out = upload(x, x.axes, f32)});
    EXPECT_TRUE(agrees(download(y), x.map([](double value) { return 5 * value; }), 1e-4)) << x.axes;
  }
}

// Whole and ragged rows and columns, over several blocks. The mean is 2000 deviations from 0.
TEST_F(SanitizedBatchNorm, KeepsItsDigitsOnLargerShapesInAnyDenseOrder) {
  const Model model(false);
  unsigned seed = 20;
  for (const Index& extents : {Index{37, 3, 16, 24}, {19, 40, 7, 5}, {3, 5, 33, 21}, {2, 520, 1, 3}}) {
    const HostArray x = HostArray::random("NCHW", extents, f32, ++seed, 999, 1001);
    const HostArray dy = HostArray::random("NCHW", extents, f32, ++seed);
    const HostArray scale = HostArray::random("C", {extents[1]}, f32, ++seed);
    const HostArray standard = model.standard(x);
    const HostArray products = zip(dy, standard, std::multiplies());
    const HostArray centred =
        add(1, add(1, dy, -1, model.mean(dy)), -1, zip(standard, model.mean(products), std::multiplies()));
    const HostArray dx =
        zip(centred, zip(scale, Model::inverse(model.variance(x)), std::multiplies()), std::multiplies());
    for (const char* order : {"NCHW", "NHWC", "WHCN", "CHWN"}) {
      const CallOptions direct{.copy = CopyPolicy::never};
      const Tensor input = place(x, f32, {order});
      const Tensor gain = upload(scale, "C", f32);
      const BatchNormResult result = batch_norm_training(input, gain, gain, {}, model.options, direct);
      EXPECT_TRUE(agrees(download(result.y), add(1, zip(standard, scale, std::multiplies()), 1, scale), 2e-4)) << order;
      const BatchNormGradients gradients = batch_norm_gradient(input, place(dy, f32, {order}), gain, result.mean,
                                                               result.inverse_deviation, model.options, direct);
      EXPECT_TRUE(agrees(download(gradients.dx), dx, 2e-4)) << order;
      EXPECT_TRUE(agrees(download(gradients.dbias), fold(dy, "NHW", sum_of), 1e-4)) << order;
    }
  }
}

TEST_F(BatchNorm, AnEmptyBatchLeavesTheRunningStatisticsAndHasZeroGradients) {
  const Model model(false);
  const Tensor none = upload(sample(13), "NHWC", f32).slice('N', {0, 0});
  const Tensor scale = upload(model.scale, "C", f32);
  const RunningStatistics running{upload(model.old_mean, "C", f32), upload(model.old_variance, "C", f32)};
  const BatchNormResult result = batch_norm_training(none, scale, scale, running);
  EXPECT_EQ(result.y.layout().size(), 0);
  EXPECT_TRUE(agrees(download(running.mean), model.old_mean));
  EXPECT_TRUE(agrees(download(running.variance), model.old_variance));
  const BatchNormGradients gradients = batch_norm_gradient(none, none, scale, result.mean, result.inverse_deviation);
  EXPECT_TRUE(agrees(download(gradients.dscale), HostArray::filled("C", {3})));
  EXPECT_TRUE(agrees(download(gradients.dbias), HostArray::filled("C", {3})));
}

TEST_F(BatchNorm, UpdatesOnceWhenMeasuringAndNotAtAllWhenRefusing) {
  const Model model(false);
  const Tensor x = upload(sample(13), "WHCN", f32);
  const Tensor ones = upload(HostArray::filled("C", {3}, 1), "C", f32);
  const RunningStatistics running{upload(model.old_mean, "C", f32), upload(model.old_variance, "C", f32), 0.5};
  EXPECT_REFUSED(batch_norm_training(x, ones, ones, running, {.epsilon = -1}), invalid_argument, "epsilon");
  EXPECT_REFUSED(batch_norm_training(x, ones, ones.slice('C', {1}), running), mismatch, "bias", "extents");
  EXPECT_REFUSED(batch_norm_training(x, upload(model.scale, "C", f16), ones, running), mismatch, "scale", "float32");
  EXPECT_REFUSED(batch_norm_training(ones, ones, ones, running), invalid_argument, "one value");
  EXPECT_REFUSED(batch_norm_training(x, ones, ones, RunningStatistics{running.mean, running.mean}), overlap, "running");
  EXPECT_REFUSED(batch_norm_training(x, ones, ones, RunningStatistics{running.mean, running.variance, 2}),
                 invalid_argument, "momentum");
  static_cast<void>(batch_norm_training(x, ones, ones, running, {}, {.measure = true}));
  EXPECT_TRUE(agrees(download(running.mean), add(0.5, model.old_mean, 0.5, model.mean(sample(13))), 1e-5));
}

}  // namespace
}  // namespace restride::cudnn
