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
