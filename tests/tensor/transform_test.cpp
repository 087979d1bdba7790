#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "restride/restride.hpp"
#include "support/fused_case.hpp"
#include "support/refusal.hpp"

namespace restride::testing {
namespace {

template <class T>
std::vector<T> elements(const Tensor& tensor) {
  const auto* first = static_cast<const T*>(tensor.data());
  return {first, first + tensor.layout().stored_size()};
}

template <class To, class From>
std::vector<To> cast(const std::vector<From>& values, DType to = dtype_of<To>()) {
  return elements<To>(wrap(values.data(), "W", {std::ssize(values)}).to("W", {.transform = {.dtype = to}}));
}

TEST(Transform, RoundsTiesToEvenAndSaturates) {
  using Bytes = std::vector<std::uint8_t>;
  EXPECT_EQ(cast<std::uint8_t>(std::vector{0.5F, 1.5F, 2.5F, 254.5F, 255.5F, -3.0F, NAN, INFINITY}),
            (Bytes{0, 2, 2, 254, 255, 0, 0, 255}));
  EXPECT_EQ(cast<std::int8_t>(std::vector{-129, 128, -7}), (std::vector<std::int8_t>{-128, 127, -7}));
  // Through float32, the second would become a tie, and round down.
  EXPECT_EQ(cast<std::uint16_t>(std::vector{1 + 0x1p-11, 1 + 0x1p-11 + 0x1p-40, 65520.0, -0.0, 0x1p-24, -double{NAN}},
                                DType("float16")),
            (std::vector<std::uint16_t>{0x3C00, 0x3C01, 0x7C00, 0x8000, 1, 0x7FFF}));
}

TEST(Transform, NormalisesFlippedChannelsPadsAndGoesBack) {
  std::vector<std::uint8_t> bgr(std::size_t{256} * 3);
  std::iota(bgr.begin(), bgr.end(), 0);
  Transform transform{DType("float32"), 1 / 255.0, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}, false, {{'c', 4}}};
  const Tensor x = wrap(bgr.data(), "HWC", {8, 32, 3}).flip('C').to("NCHW", {.transform = transform});
  ASSERT_EQ(x.to_string(), "NCHW (1, 4, 8, 32) float32 on cpu");
  const std::vector<float> planes = elements<float>(x);
  for (int i = 0; i < 1024; ++i) {
    const int c = i / 256;
    const double expected = c == 3 ? 0 : (bgr[i % 256 * 3 + 2 - c] / 255.0 - transform.mean[c]) / transform.std[c];
    ASSERT_NEAR(planes[i], expected, 1e-6) << i;
  }
  std::vector<std::uint8_t> back(bgr.size());
  transform = {.scale = transform.scale, .mean = transform.mean, .std = transform.std, .inverse = true};
  x.slice('C', {0, 3}).copy_to(wrap(back.data(), "NHWC", {1, 8, 32, 3}).flip('C'), {}, transform);
  EXPECT_EQ(back, bgr);
}

TEST(Transform, MatchesTheReferenceThroughCopyTo) {
  std::mt19937_64 random(6);
  for (int trial = 0; trial < 500; ++trial) {
    const FusedCase test = random_fused_case(random, trial % 50 == 0 ? 1 << 20 : 1 << 10);
    ASSERT_TRUE(check_fused(test, [&](const Buffer& source, const Buffer& destination) {
      TensorView(source.data(), test.from, test.source)
          .copy_to(TensorView(destination.data(), test.to, test.destination), {}, test.transform);
    }));
  }
}

class TransformOfImages : public ::testing::Test {
 protected:
  [[nodiscard]] Tensor to(const Transform& transform, CopyPolicy copy = CopyPolicy::if_needed) const {
    return images.to("NHWC", {.copy = copy, .transform = transform});
  }

  DType half{"float16"};
  std::array<std::uint8_t, 120> pixels{};
  TensorView images = wrap(pixels.data(), "NHWC", {2, 4, 5, 3});
};

TEST_F(TransformOfImages, CopiesOnlyIfSomethingChanges) {
  EXPECT_TRUE(shares_memory(to({.dtype = DType("uint8"), .pad = {{'C', 3}}}), images));
  EXPECT_REFUSED(to({.dtype = half}, CopyPolicy::never), copy_required, "are uint8, not float16");
  EXPECT_REFUSED(to({.pad = {{'C', 8}}}, CopyPolicy::never), copy_required, "C is padded from 3 to 8");
  const std::string text = explain(images, "NCHW", {.transform = {.dtype = half, .mean = {1, 2, 3}}}).to_string();
  EXPECT_TRUE(text.ends_with(", then cast rows")) << text;  // What goes before depends on the processor.
  EXPECT_EQ(text.substr(0, text.find("\nkernel: cpu ")),
            "NHWC (2, 4, 5, 3) -> NCHW (2, 3, 4, 5)\n"
            "copy: the elements are uint8, not float16, and scale, mean or std change the values\n"
            "plan: fused: takes uint8 to float16 by (x * scale - mean) / std in float32, per channel; "
            "120 elements, which the offsets and strides count\n"
            "  from 0 to 0, channel 0\n"
            "    loop of 2: source stride 60, destination stride 60\n"
            "    loop of 3: source stride 1, destination stride 20, channel step 1\n"
            "    loop of 20: source stride 3, destination stride 1");
}

TEST_F(TransformOfImages, RefusesBadOptions) {
  EXPECT_REFUSED(to({.scale = 0.5}), invalid_argument, "need a dtype");
  EXPECT_REFUSED(to({.dtype = DType("complex64")}), unsupported, "uint8 to complex64");
  EXPECT_REFUSED(to({.dtype = half, .mean = {1, 2}}), mismatch, "mean has 2 values", "extent 3");
  EXPECT_REFUSED(to({.dtype = half, .std = {1, 0, 1}}), invalid_argument, "std", "not 0");
  EXPECT_REFUSED(to({.dtype = half, .std = {1e-60}}), invalid_argument, "1e-60", "float32");
  EXPECT_REFUSED(to({.dtype = half, .scale = 0, .inverse = true}), invalid_argument, "scale", "not 0");
  EXPECT_REFUSED(to({.dtype = half, .mean = {NAN}}), invalid_argument, "mean", "finite");
  EXPECT_REFUSED(images.rename("NHWK").to("NHWK", {.transform = {.dtype = half, .std = {1, 2, 3}}}), mismatch,
                 "along C");
  EXPECT_REFUSED(to({.pad = {{'C', 2}}}), invalid_argument, "C=2", "extent 3");
  EXPECT_REFUSED(to({.pad = {{'C', 4}, {'c', 8}}}), invalid_argument, "twice");
  EXPECT_REFUSED(to({.pad = {{'D', 4}}}), mismatch, "no axis D");
  EXPECT_REFUSED(to({.pad = {{'C', std::int64_t{1} << 62}}}), overflow);
}

TEST_F(TransformOfImages, CopyToCastsAndPadsOnlyWhenAsked) {
  const Tensor halves = Tensor::empty(Format("NCHW"), {2, 3, 4, 5}, half);
  const Tensor wide = Tensor::empty(Format("NCHW4c"), {2, 8, 4, 5}, half);
  EXPECT_REFUSED(images.copy_to(halves), mismatch, "float16 as dtype");
  EXPECT_REFUSED(images.copy_to(wide, {}, {.pad = {{'C', 8}}}), mismatch, "float16 as dtype");
  EXPECT_REFUSED(images.copy_to(halves, {}, {.dtype = DType("uint8")}), mismatch, "dtype is given as uint8");
  EXPECT_REFUSED(images.copy_to(wide, {}, {.dtype = half}), mismatch, "axis C", "pad");
  EXPECT_REFUSED(images.copy_to(halves.as_read_only(), {}, {.dtype = half}), read_only);
  EXPECT_REFUSED(images.copy_to(halves.slice('N', {0, 1}).broadcast('N', 2), {}, {.dtype = half}), overlap, "itself");
  EXPECT_REFUSED(images.copy_to(images, {}, {.scale = 2}), overlap);
  EXPECT_TRUE(explain(images, wide, {.dtype = half, .pad = {{'C', 8}}}).copies());
}

}  // namespace
}  // namespace restride::testing
