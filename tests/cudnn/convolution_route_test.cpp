// The routes on which restride's own kernels take part, and windows that work out their padding or meet no elements.
#include <random>

#include "cudnn/layer_checks.hpp"
#include "support/window_references.hpp"

namespace restride::cudnn {
namespace {

using namespace restride::testing;

HostArray draw(std::string_view axes, const Index& extents, unsigned seed) {
  return HostArray::random(axes, extents, bf16, seed, -0.5, 0.5).rounded(f16);
}

std::string channels_last(const HostArray& array) { return array.axes[0] + array.axes.substr(2) + array.axes[1]; }

/// A convolution and both its gradients by the definition, which visits every product once.
struct Reference {
  Reference(HostArray input, HostArray filter, const ConvolutionCase& window)
      : x(std::move(input)), w(std::move(filter)), settings(window), y(reference_convolution(x, w, settings)) {
    const std::size_t rank = x.extents.size();
    Index out(rank);
    do {
      Index tap(rank);
      Index taps = w.extents;
      taps[0] = 1;
      do {
        Index in{out[0], (out[1] / (w.extents[0] / settings.groups) * w.extents[1]) + tap[1]};
        Index weight{out[1], tap[1]};
        bool inside = true;
        for (std::size_t i = 2; i < rank; ++i) {
          in.push_back((out[i] * settings.stride[i - 2]) + tap[i] - settings.pad_before[i - 2]);
          weight.push_back(settings.flip ? w.extents[i] - 1 - tap[i] : tap[i]);
          inside = inside && in[i] >= 0 && in[i] < x.extents[i];
        }
        if (inside) {
          dx.at(in) += dy.at(out) * w.at(weight);
          dw.at(weight) += dy.at(out) * x.at(in);
        }
      } while (advance(tap, taps));
    } while (advance(out, y.extents));
  }

  [[nodiscard]] ConvolutionOptions options() const {
    return {settings.stride, settings.pad_before, settings.pad_after, {1}, settings.groups, settings.flip};
  }

  HostArray x, w;
  ConvolutionCase settings;
  HostArray y;
  HostArray dy = draw(y.axes, y.extents, 3);
  HostArray dx = HostArray::filled(x.axes, x.extents);
  HostArray dw = HostArray::filled(w.axes, w.extents);
};

class ConvolutionRoutes : public DeviceTest {
 protected:
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % (high - low + 1));
  }

  /// Runs all three directions into poisoned results, and returns their reports.
  static std::vector<Explanation> check(const Reference& r, DType type, bool last, CallOptions call = {}) {
    const auto order = [&](const HostArray& array) { return last ? channels_last(array) : array.axes; };
    const auto stored = [&](const HostArray& array) { return place(array, type, {order(array)}); };
    SCOPED_TRACE(stored(r.x).to_string() + " with " + stored(r.w).to_string());
    ConvolutionOptions options = r.options();
    options.tf32 = true;
    const double allowed = tolerance(type == f32 ? f16 : type);
    std::vector<Explanation> reports;
    const auto expect = [&](const HostArray& expected, const auto& operation) {
      const Destination out(expected, type, {order(expected)});
      call.out = out.tensor();
      call.report = &reports.emplace_back();
      static_cast<void>(operation());
      EXPECT_TRUE(agrees(download(out.tensor()), expected, allowed, allowed)) << reports.back().to_string();
      EXPECT_TRUE(out.surroundings_intact());
    };
    const PerAxis space(r.x.extents.begin() + 2, r.x.extents.end());
    expect(r.y, [&] { return convolution(stored(r.x), stored(r.w), options, call); });
    expect(r.dx, [&] { return convolution_data_gradient(stored(r.dy), stored(r.w), space, options, call); });
    expect(r.dw, [&] { return convolution_filter_gradient(stored(r.x), stored(r.dy), stored(r.w), options, call); });
    return reports;
  }

 private:
  std::mt19937_64 random_{static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed))};
};
using SanitizedConvolutionRoutes = ConvolutionRoutes;

TEST_F(SanitizedConvolutionRoutes, DepthwiseTakesBothOrdersWithoutACopy) {
  for (int round = 0; round < 72; ++round) {
    const bool last = round % 2 == 0;
    const std::int64_t stride = 1 + (round / 2 % 2);
    const std::int64_t along = 3 + (2 * (round / 4 % 3));
    const std::int64_t across = round < 36 ? along : between(1, 7);
    // An odd number of fours, which cuDNN's fast kernels do not take.
    const std::int64_t channels = last ? 4 + (8 * (round % 5 == 0 ? between(8, 10) : between(0, 1))) : between(2, 5);
    const Index window = last ? Index{across, along} : Index{along, across};
    const ConvolutionCase settings{
        {stride, stride},  {1}, {between(0, 4), between(0, 4)}, {between(0, 4), between(0, 4)}, channels,
        between(0, 1) == 0};
    const std::int64_t spare = channels > 12 ? 3 : 12;
    const Reference reference(
        draw("NCHW", {between(1, 3), channels, window[0] + between(0, spare), window[1] + between(1, spare)}, round),
        draw("OIHW", {channels, 1, window[0], window[1]}, 100 + round), settings);
    for (const Explanation& report :
         check(reference, std::array{f16, bf16, f32}[round / 12 % 3], last, {.copy = CopyPolicy::never})) {
      EXPECT_EQ(report.kernel, "restride's depthwise kernel");
    }
  }
}

TEST_F(ConvolutionRoutes, DepthwiseSpansManyBlocksAndFlipsByStaging) {
  const Reference reference(draw("NCHW", {5, 4, 61, 43}, 1), draw("OIHW", {4, 1, 3, 3}, 2),
                            {{1, 1}, {1}, {1, 1}, {1, 1}, 4, true});
  for (const bool last : {false, true}) {
    EXPECT_EQ(check(reference, f32, last).back().kernel, "restride's depthwise kernel");
  }
}

TEST_F(ConvolutionRoutes, DepthwiseAppliesItsEpilogueInPlace) {
  const Reference r(draw("NCHW", {2, 8, 9, 11}, 1), draw("OIHW", {8, 1, 5, 3}, 2), {{1, 1}, {1}, {2, 1}, {2, 1}, 8});
  const HostArray bias = draw("C", {8}, 4);
  for (const auto& [format, alpha] : {std::pair("NCHW", 1.0), {"NHWC", 1.0}, {"WHCN", -2.0}}) {
    ConvolutionOptions options = r.options();
    options.alpha = alpha;
    options.beta = 3;
    options.addend = upload(r.dy, format, f32);
    options.bias = upload(bias, "C", f32);
    options.activation = {ActivationKind::relu};
    const Tensor y = convolution(upload(r.x, format, f32), upload(r.w, "HWIO", f32), options, {.out = options.addend});
    EXPECT_TRUE(agrees(download(y),
                       add(1, add(alpha, r.y, 3, r.dy), 1, bias).map([](double v) { return std::max(v, 0.0); }), 1e-5));
  }
}

TEST_F(ConvolutionRoutes, EmptyOperandsGiveEmptyOrZeroResults) {
  const Tensor x = upload(draw("NCHW", {2, 3, 7, 9}, 1), "NHWC", f32);
  const Tensor w = upload(draw("OIHW", {5, 3, 4, 2}, 2), "OIHW", f32);
  const Tensor dy = upload(draw("NCHW", {2, 5, 4, 8}, 3), "NCHW", f32);
  const HostArray bias = draw("C", {5}, 4);
  const auto none = [](const Tensor& tensor, char axis) { return tensor.slice(axis, {0, 0}); };
  const auto expect = [](const HostArray& expected, const auto& operation) {
    const Destination out(expected, f32, {expected.axes, Twist::cropped});
    EXPECT_TRUE(agrees(download(operation(CallOptions{.out = out.tensor()})), expected));
    EXPECT_TRUE(agrees(download(operation(CallOptions{.measure = true})), expected));
  };
  expect(HostArray::filled("OIHW", {5, 3, 4, 2}), [&](const CallOptions& call) {
    return convolution_filter_gradient(none(x, 'N'), none(dy, 'N'), w, {}, call);
  });
  expect(download(w), [&](const CallOptions& call) {
    return convolution_filter_gradient(none(x, 'N'), none(dy, 'N'), w, {.addend = w}, call);
  });
  expect(HostArray::filled("C", {5}),
         [&](const CallOptions& call) { return convolution_bias_gradient(none(dy, 'N'), {}, call); });
  expect(HostArray::filled("NCHW", {2, 3, 7, 9}),
         [&](const CallOptions& call) { return convolution_data_gradient(none(dy, 'C'), none(w, 'O'), {}, {}, call); });
  expect(bias.broadcast("NCHW", {2, 5, 4, 8}), [&](const CallOptions& call) {
    return convolution(none(x, 'C'), none(w, 'I'), {.bias = upload(bias, "C", f32)}, call);
  });
  expect(HostArray::filled("NCHW", {2, 3, 1, 9}),
         [&](const CallOptions& call) { return transform(none(x, 'H'), {.pad = {{'H', 1, 0}}}, call); });
  EXPECT_EQ(convolution(x, none(w, 'O')).layout().extent('C'), 0);
  EXPECT_EQ(convolution(none(x, 'H'), w, {.same_padding = true}).layout().extent('H'), 0);
  EXPECT_EQ(convolution_filter_gradient(none(x, 'C'), dy, none(w, 'I')).layout().size(), 0);
  EXPECT_REFUSED(convolution(x, none(w, 'H')), invalid_argument, "window", "empty");
}

TEST_F(ConvolutionRoutes, SamePaddingPutsTheOddZeroLast) {
  // Along H, 5 positions of 4 taps at stride 2 span 12 of 9. Along W, 4 of 2 at stride 3 span 11 of 11.
  const Reference r(draw("NCHW", {2, 3, 9, 11}, 1), draw("OIHW", {5, 3, 4, 2}, 2), {{2, 3}, {1}, {1, 0}, {2, 0}});
  const ConvolutionOptions same{.stride = {2, 3}, .same_padding = true};
  const Tensor x = upload(r.x, "NCHW", f64);
  const Tensor w = upload(r.w, "OIHW", f64);
  const Tensor dy = upload(r.dy, "NCHW", f64);
  EXPECT_TRUE(agrees(download(convolution(x, w, same)), r.y, 1e-11));
  EXPECT_TRUE(agrees(download(convolution_data_gradient(dy, w, {9, 11}, same)), r.dx, 1e-11));
  EXPECT_TRUE(agrees(download(convolution_filter_gradient(x, dy, w, same)), r.dw, 1e-11));
  EXPECT_TRUE(std::ranges::equal(convolution_data_gradient(dy, w, {}, same).layout().extents(), Index{2, 3, 10, 12}));
  EXPECT_TRUE(agrees(download(convolution(x, w, {.dilation = {1, 3}, .same_padding = true})),
                     reference_convolution(r.x, r.w, {{1}, {1, 3}, {1, 1}, {2, 2}}), 1e-11));
  EXPECT_REFUSED(convolution(x, w, {.padding = {1}, .same_padding = true}), invalid_argument, "no other padding");
}

TEST_F(ConvolutionRoutes, SamePaddingPoolsInEveryMode) {
  const HostArray x = sample(1);
  for (const auto& [mode, reduction] : {std::pair(PoolingMode::max, Reduction::max),
                                        {PoolingMode::average, Reduction::average_with_padding},
                                        {PoolingMode::average_without_padding, Reduction::average_without_padding}}) {
    const PoolingOptions options{.window = {3, 4}, .stride = {2, 1}, .mode = mode, .same_padding = true};
    const PoolingCase settings{reduction, {3, 4}, {2, 1}, {0, 1}, {1, 2}};
    const auto reference = [&](const HostArray& at) { return reference_pooling(at, settings); };
    const HostArray dy = draw("NCHW", reference(x).extents, 2);
    for (const char* format : {"NCHW", "NHWC"}) {
      const Tensor y = pooling(upload(x, format, f32), options);
      EXPECT_TRUE(agrees(download(y), reference(x), 1e-6)) << format;
      EXPECT_TRUE(agrees(download(pooling_gradient(upload(x, format, f32), y, upload(dy, format, f32), options)),
                         numerical_gradient(reference, x, dy), 1e-5))
          << format;
    }
  }
}

// Patches are expected to pay only on many positions, which tests/python has. Measuring tries every route.
TEST_F(SanitizedConvolutionRoutes, MeasuringFewChannelsTriesPatches) {
  const Reference reference(draw("NCHW", {2, 3, 9, 17}, 1), draw("OIHW", {8, 3, 3, 2}, 2),
                            {{2, 2}, {1}, {1, 0}, {0, 0}});
  for (const bool last : {false, true}) {
    check(reference, f16, last, {.measure = true});
  }
}

}  // namespace
}  // namespace restride::cudnn
