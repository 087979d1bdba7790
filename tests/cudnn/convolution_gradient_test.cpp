#include <random>

#include "cudnn/placements.hpp"
#include "restride/cudnn.hpp"
#include "support/device_test.hpp"
#include "support/refusal.hpp"
#include "support/window_references.hpp"

namespace restride::cudnn {
namespace {

using namespace restride::testing;

/// Values that bfloat16 holds, so that one float64 gradient serves as the reference for every type.
HostArray draw(std::string_view axes, const Index& extents, unsigned seed) {
  return HostArray::random(axes, extents, bf16, seed, -0.5, 0.5).rounded(f16);
}

class ConvolutionGradient : public DeviceTest {
 protected:
  /// A convolution is linear in x, so `dot(dy, convolution(probe))` is `dot(dx, probe)` for any probe. A random one
  /// finds any wrong element.
  [[nodiscard]] HostArray checked_dx() const {
    HostArray dx =
        download(convolution_data_gradient(upload(dy, dy.axes, f64), upload(w, w.axes, f64), space(), options()));
    const HostArray probe = HostArray::random(x.axes, x.extents, f64, 20);
    EXPECT_NEAR(dot(dx, probe), dot(dy, reference_convolution(probe, w, settings)), 1e-9);
    return dx;
  }

  [[nodiscard]] HostArray checked_dw() const {
    HostArray dw = download(convolution_filter_gradient(upload(x, x.axes, f64), upload(dy, dy.axes, f64),
                                                        upload(w, w.axes, f64), options()));
    const HostArray probe = HostArray::random(w.axes, w.extents, f64, 21);
    EXPECT_NEAR(dot(dw, probe), dot(dy, reference_convolution(x, probe, settings)), 1e-9);
    return dw;
  }

  [[nodiscard]] PerAxis space() const { return {x.extents.begin() + 2, x.extents.end()}; }
  [[nodiscard]] ConvolutionOptions options() const {
    return {settings.stride,   settings.pad_before, settings.pad_after,
            settings.dilation, settings.groups,     settings.flip};
  }
  void draw_dy() { dy = draw(x.axes, reference_convolution(x, w, settings).extents, 3); }

  void draw_case(std::mt19937_64& random) {
    const auto between = [&](std::int64_t low, std::int64_t high) {
      return low + static_cast<std::int64_t>(random() % (high - low + 1));
    };
    const std::string axes = std::array{"L", "HW", "HW", "DHW"}[between(0, 3)];
    const bool even = between(0, 2) == 0;
    settings = {{}, {}, {}, {}, std::array{1, 1, 2, 4}[between(0, 3)], between(0, 1) == 0};
    const auto channels = [&] { return std::array{1, 3, 4, 8}[between(0, 3)]; };
    Index of_w{settings.groups * channels(), channels()};
    Index of_x{between(1, 3), settings.groups * of_w[1]};
    for (std::size_t i = 0; i < axes.size(); ++i) {
      settings.stride.push_back(between(1, 3));
      settings.dilation.push_back(between(1, 2));
      settings.pad_before.push_back(between(0, 3));
      settings.pad_after.push_back(even ? settings.pad_before[i] : between(0, 3));
      of_w.push_back(between(1, axes.size() == 3 ? 2 : 4));
      of_x.push_back(((of_w.back() - 1) * settings.dilation[i]) + between(1, 5));
    }
    x = draw("NC" + axes, of_x, random());
    w = draw("OI" + axes, of_w, random());
    draw_dy();
  }

  ConvolutionCase settings{{2, 1}, {1, 2}, {1, 2}, {1, 2}, 2};
  HostArray x = draw("NCHW", {2, 8, 10, 9}, 1);
  HostArray w = draw("OIHW", {6, 4, 3, 2}, 2);
  HostArray dy;
};
using SanitizedConvolutionGradient = ConvolutionGradient;

TEST_F(ConvolutionGradient, TakesEveryPlacement) {
  draw_dy();
  const HostArray dx = checked_dx();
  const HostArray dw = checked_dw();
  const std::vector<Placement> data = all_placements("NCHW", true);
  const std::vector<Placement> filters = all_placements("OIHW", true);
  for (const DType& type : {f16, bf16, f32, f64}) {
    for (std::size_t i = 0; i < data.size(); ++i) {
      const Tensor gradient = place(dy, type, data[i]);
      const Tensor filter = place(w, type, filters[i]);
      const Placement& other = data[(i * 7) % data.size()];
      const Destination out(dx, type, other);
      static_cast<void>(convolution_data_gradient(gradient, filter, space(), options(), {.out = out.tensor()}));
      EXPECT_TRUE(agrees(download(out.tensor()), dx, tolerance(type))) << data[i] << " to " << other;
      EXPECT_TRUE(out.surroundings_intact());
      const Tensor result = convolution_filter_gradient(place(x, type, other), gradient, filter, options());
      EXPECT_TRUE(agrees(download(result), dw, tolerance(type), tolerance(type))) << data[i] << " with " << other;
      EXPECT_TRUE(result.layout().is_dense(Order(filters[i].order))) << filters[i];
    }
  }
}

TEST_F(SanitizedConvolutionGradient, FlipsAndPadsUnevenlyInOneAndThreeDimensions) {
  for (const auto& [space, flip] :
       {std::pair<std::string, bool>("L", true), {"DHW", true}, {"L", false}, {"DHW", false}}) {
    SCOPED_TRACE(space + (flip ? " flipped" : ""));
    settings = {{2}, {1}, {0}, {2}, 1, flip};
    x = draw("NC" + space, space == "L" ? Index{2, 3, 8} : Index{2, 3, 6, 7, 8}, 4);
    w = draw("OI" + space, space == "L" ? Index{5, 3, 4} : Index{5, 3, 2, 1, 4}, 5);
    draw_dy();
    EXPECT_EQ(checked_dx().extents, x.extents);
    EXPECT_EQ(checked_dw().extents, w.extents);
  }
}

// Engines differ in what they get wrong. --gtest_random_seed draws other cases.
TEST_F(ConvolutionGradient, RandomWindowsMatchTheReferenceInAllThreeDirections) {
  std::mt19937_64 random(GTEST_FLAG_GET(random_seed));
  for (int round = 0; round < 48; ++round) {
    draw_case(random);
    const DType type = std::array{f16, bf16, f32, f64}[round % 4];
    const CallOptions call{.copy = round / 4 % 3 == 0 ? CopyPolicy::never : CopyPolicy::if_needed};
    const auto stored = [&, last = random() % 2 == 0](const HostArray& array) {
      return upload(array, last ? array.axes[0] + array.axes.substr(2) + array.axes[1] : array.axes, type);
    };
    SCOPED_TRACE(::testing::Message() << "round " << round << ": " << stored(x).layout().to_string() << " with "
                                      << stored(w).layout().to_string() << ", " << type.to_string());
    ConvolutionOptions chosen = options();
    chosen.tf32 = random() % 2 == 0;
    const auto check = [&](const char* name, const HostArray& expected, const auto& operation) {
      try {
        const double allowed = tolerance(type == f32 && chosen.tf32 ? f16 : type);
        EXPECT_TRUE(agrees(download(operation()), expected, allowed, allowed)) << name;
      } catch (const Error& error) {
        EXPECT_EQ(call.copy, CopyPolicy::never) << error.what();
      }
    };
    check("y", reference_convolution(x, w, settings), [&] { return convolution(stored(x), stored(w), chosen, call); });
    check("dx", checked_dx(), [&] { return convolution_data_gradient(stored(dy), stored(w), space(), chosen, call); });
    check("dw", checked_dw(),
          [&] { return convolution_filter_gradient(stored(x), stored(dy), stored(w), chosen, call); });
  }
}

TEST_F(SanitizedConvolutionGradient, StridesAndDilatesInThreeDimensions) {
  settings = {{2, 3, 2}, {1, 2, 2}, {1}, {2, 3, 0}};
  for (const std::int64_t width : {1, 2}) {
    x = draw("NCDHW", {3, 1, 6, 5, 6}, 6);
    w = draw("OIDHW", {3, 1, 2, 2, width}, 7);
    draw_dy();
    ConvolutionOptions chosen = options();
    chosen.tf32 = true;
    const Tensor dx = convolution_data_gradient(upload(dy, "NDHWC", f32), upload(w, "ODHWI", f32), space(), chosen);
    EXPECT_TRUE(agrees(download(dx), checked_dx(), tolerance(f16)));
  }
}

TEST_F(ConvolutionGradient, FlipsIntoABlockedFormat) {
  const Tensor dw = convolution_filter_gradient(
      upload({"NCL", {1, 1, 4}, {1, 2, 3, 4}}, "NCL", f32), upload({"NCL", {1, 1, 2}, {1, 1}}, "NCL", f32),
      upload(HostArray::filled("OIL", {1, 1, 3}), "OIL", f32), {.flip = true}, {.format = "OIL[L2]"});
  EXPECT_TRUE(agrees(download(dw.to("OIL")), {"OIL", {1, 1, 3}, {7, 5, 3}}, 1e-4));
}

TEST_F(ConvolutionGradient, SaysWhatUnevenPaddingCosts) {
  settings.pad_after = {4, 2};
  draw_dy();
  EXPECT_REFUSED(convolution_filter_gradient(upload(x, "NCHW", f32), upload(dy, "NCHW", f32), upload(w, "OIHW", f32),
                                             options(), {.copy = CopyPolicy::never}),
                 copy_required, "x needs one", "axis H is padded from 10 to 13", "even padding");
}

TEST_F(ConvolutionGradient, AccumulatesIntoTheCallersTensor) {
  settings.flip = true;
  draw_dy();
  const Tensor total = upload(w, "HWIO", f32);
  ConvolutionOptions accumulating = options();
  accumulating.alpha = -0.25;
  accumulating.addend = total;
  static_cast<void>(convolution_filter_gradient(upload(x, "NHWC", f32), upload(dy, "NCHW", f32), total, accumulating,
                                                {.out = total}));
  EXPECT_TRUE(agrees(download(total), add(-0.25, checked_dw(), 1, w), tolerance(f32)));
}

TEST_F(ConvolutionGradient, IsTheTransposedConvolution) {
  const Tensor input = upload({"NCL", {1, 1, 2}, {1, 2}}, "NCL", f32);
  const Tensor filter = upload({"OIL", {1, 1, 2}, {1, 10}}, "OIL", f32);
  EXPECT_TRUE(agrees(download(convolution_data_gradient(input, filter, {}, {.stride = {2}})),
                     {"NCL", {1, 1, 4}, {1, 10, 2, 20}}, 1e-4));
  const Tensor bias = upload({"C", {1}, {100}}, "C", f32);
  EXPECT_TRUE(agrees(download(convolution_data_gradient(input, filter, {5}, {.stride = {2}, .bias = bias})),
                     {"NCL", {1, 1, 5}, {101, 110, 102, 120, 100}}, 1e-4));
  EXPECT_REFUSED(convolution_data_gradient(input, filter, {6}, {.stride = {2}}), mismatch, "dy", "(1, 1, 3)");
}

}  // namespace
}  // namespace restride::cudnn
