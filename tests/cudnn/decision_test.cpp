#include "cudnn/dispatch/decision.hpp"

#include <gtest/gtest.h>

#include "cudnn/describe/roles.hpp"
#include "cudnn/ops/convolution/problem.hpp"
#include "cudnn/placements.hpp"
#include "cudnn/runtime/cache.hpp"
#include "restride/cudnn.hpp"
#include "restride/system.hpp"
#include "support/refusal.hpp"

namespace restride::cudnn {
namespace {

using namespace restride::testing;

/// A tensor that is only described: `explain` reads no element. Each `slot` has addresses of its own.
TensorView described(int slot, std::string_view format, Integers extents, DType type, int offset = 0) {
  const std::uintptr_t address = (std::uintptr_t{1} << 40) * (slot + 1);
  return {reinterpret_cast<void*>(address + (offset * type.size())), type, Layout(Format(format), extents),
          Device::cuda()};
}

Explanation explain_convolution(const TensorView& x, const TensorView& filter, const ConvolutionOptions& options = {},
                                const CallOptions& call = {}) {
  return explain([&](const CallOptions& dry) { return convolution(x, filter, options, dry); }, call);
}

std::string staged(const Explanation& explanation) {
  std::string names;
  for (const Passage& operand : explanation.operands) {
    names += operand.copied() ? (names.empty() ? "" : " ") + operand.name : "";
  }
  return names;
}

TEST(Decision, TensorCoresWorkChannelsLastFromEveryOrder) {
  for (const std::string& order : all_orders("NCHW")) {
    const Explanation explanation = explain_convolution(described(0, "NCHW@" + order, {64, 32, 56, 48}, f16),
                                                        described(1, "OIHW@OHWI", {40, 32, 3, 5}, f16));
    EXPECT_EQ(explanation.route, "channels-last") << order;
    EXPECT_EQ(staged(explanation), order == "NHWC" ? "" : "x y") << order;
    EXPECT_TRUE(explanation.operands[2].given.is_dense(Order(order)));
  }
}

TEST(Decision, AMatrixProductIsNotConvertedUnlessItsPlanesAreRagged) {
  const auto of = [](std::int64_t side, const ConvolutionOptions& options = {}) {
    return staged(explain_convolution(described(0, "NCHW", {96, 768, side, side}, f16),
                                      described(1, "OIHW", {1280, 768, 1, 1}, f16), options));
  };
  EXPECT_EQ(of(20), "");
  EXPECT_EQ(of(9), "x y");
}

TEST(Decision, DepthwiseRunsOnOurKernelUnlessCudnnIsFast) {
  for (const char* format : {"NCHW", "NCHW@NHWC"}) {
    const auto of = [&](std::int64_t taps, DType type) {
      return explain_convolution(described(0, format, {24, 80, 30, 34}, type),
                                 described(1, "OIHW", {80, 1, taps, taps}, type), {.groups = 80});
    };
    EXPECT_EQ(of(5, f32).kernel, "restride's depthwise kernel");
    EXPECT_EQ(of(5, bf16).kernel, format == std::string("NCHW") ? "restride's depthwise kernel" : "cuDNN");
    EXPECT_EQ(staged(of(5, bf16)), "");
    EXPECT_EQ(of(9, f32).kernel, "cuDNN");
  }
}

TEST(Decision, FewChannelsBecomePatchesOnlyWithinTheWorkspaceLimit) {
  const auto route = [](std::int64_t limit) {
    return explain(
               [&](const CallOptions& dry) {
                 return convolution_data_gradient(described(0, "NHWC", {48, 90, 100, 40}, f16),
                                                  described(1, "OHWI", {40, 5, 5, 3}, f16), {},
                                                  {.stride = {2}, .workspace_limit = limit}, dry);
               },
               {})
        .route;
  };
  EXPECT_EQ(route(1 << 30), "channels-last as patches");
  EXPECT_EQ(route(1 << 20), "channels-last");
}

TEST(Decision, TheEngineThatIsWrongIn3dIsBanned) {
  EXPECT_EQ(banned_engine(Direction::forward, 3, 91400), 23);
  EXPECT_EQ(banned_engine(Direction::forward, 3, 91900), -1);
  EXPECT_EQ(banned_engine(Direction::data_gradient, 3, 91900), 23);
  EXPECT_EQ(banned_engine(Direction::data_gradient, 2, 91400), -1);
}

TEST(Decision, Float64WorksChannelsFirstWhereThatPays) {
  const auto route = [](std::int64_t side) {
    return explain_convolution(described(0, "NCHW@NHWC", {32, 16, side, side}, f64),
                               described(1, "OIHW@OHWI", {32, 8, 5, 5}, f64), {.groups = 2})
        .route;
  };
  EXPECT_EQ(route(64), "channels-first");
  EXPECT_EQ(route(6), "channels-last");
}

TEST(Decision, WithNoFavouriteTheDataStaysAndTheFilterMoves) {
  const TensorView filter = described(1, "HWIO", {3, 5, 8, 12}, f32);
  for (const char* format : {"NCHW", "NCHW@NHWC"}) {
    EXPECT_EQ(staged(explain_convolution(described(0, format, {4, 8, 20, 30}, f32), filter)), "filter");
  }
}

TEST(Decision, NeverCopyPrefersAnyRouteWithoutCopies) {
  const Explanation explanation =
      explain_convolution(described(0, "NCHW", {64, 32, 56, 48}, f16), described(1, "OIHW", {40, 32, 3, 5}, f16),
                          {.flip = true}, {.copy = CopyPolicy::never});
  EXPECT_EQ(explanation.route, "channels-first");
  EXPECT_EQ(explanation.staged_count(), 0);
}

TEST(Decision, FastestLeavesTheResultWhereCudnnWritesIt) {
  const Explanation explanation =
      explain_convolution(described(0, "NCHW:F", {64, 32, 56, 48}, f16), described(1, "OHWI", {40, 3, 5, 32}, f16), {},
                          {.format = "fastest"});
  EXPECT_EQ(staged(explanation), "x");
  EXPECT_EQ(explanation.operands[2].given.to_string(), "NCHW@NHWC (64, 40, 54, 44)");
}

TEST(Decision, EveryCopyHasItsReason) {
  const auto reason = [](const TensorView& x) { return explain([&] { return pooling(x); }).operands[0].reason; };
  const TensorView x = described(0, "NHWC", {2, 6, 8, 4}, f16);
  EXPECT_EQ(reason(x), "");
  EXPECT_EQ(reason(x.view("WCHN")), "");
  EXPECT_EQ(reason(x.rename("WHCN")), "it is stored in the order WHCN, not NHWC");
  EXPECT_EQ(reason(x.flip('H')), "its axis H is flipped");
  EXPECT_EQ(reason(x.slice('W', {1, 7})), "it is not dense");
  EXPECT_EQ(reason(x.slice('N', {0, 1}).broadcast('N', 3)), "its axis N is broadcast");
  EXPECT_EQ(reason(described(0, "NHWC", {2, 6, 8, 4}, f16, 3)), "its address is not a multiple of 16 bytes");
}

TEST(Decision, ExplanationsPrint) {
  const DType i8("int8");
  EXPECT_EQ(
      explain_convolution(described(0, "NHWC", {2, 6, 7, 3}, i8), described(1, "OHWI", {8, 1, 2, 3}, i8)).to_string(),
      "convolution, channels-last: 2 operands are staged\n"
      "  x NCHW@NHWC (2, 3, 6, 7): staged as NCHW@NHWC (2, 4, 6, 7), because its axis C is padded from 3 to 4, as "
      "cuDNN needs multiples of 4\n"
      "  filter OIHW@OHWI (8, 3, 1, 2): staged as OIHW@OHWI (8, 4, 1, 2), because its axis I is padded from 3 to "
      "4, as cuDNN needs multiples of 4\n"
      "  y NCHW@NHWC (2, 8, 6, 6): direct");
  EXPECT_REFUSED(explain([] {}), invalid_argument, "no cuDNN operation");
}

TEST(Decision, StridesOfExtentOneAxesAreRepaired) {
  const TensorView x(reinterpret_cast<void*>(256), f32, Layout("NCHW", {1, 2, 3, 4}, {2, 1, 8, 2}), Device::cuda());
  const Passage passage = explain([&] { return pooling(x); }).operands[0];
  EXPECT_FALSE(passage.copied());
  EXPECT_EQ(passage.handed, Layout("NCHW", {1, 2, 3, 4}, {24, 1, 8, 2}));
}

TEST(Decision, LargeBatchesAreSplitAndLargeSamplesRefused) {
  // 2^31 outputs are 668.7 samples, and 656 is the multiple of 16 below that.
  EXPECT_EQ(explain_convolution(described(0, "NCHW", {1313, 3, 224, 224}, f16),
                                described(1, "OIHW", {64, 3, 3, 3}, f16), {.padding = {1}})
                .pieces,
            3);
  EXPECT_REFUSED(explain_convolution(described(0, "NCHW", {1, 514, 2048, 2048}, f16),
                                     described(1, "OIHW", {1, 514, 3, 3}, f16), {.padding = {1}}),
                 overflow, "one sample of x", "size limit", "2147483647");
}

TEST(Decision, AResultFollowsTheUsualOrderThatItsInputFits) {
  const auto followed = [](const Layout& layout) { return followed_order(layout, {}).to_string(); };
  const Layout last(Format("NCHW@NHWC"), {1, 3, 4, 5});
  EXPECT_EQ(followed(last.broadcast('N', 6)), "NHWC");
  EXPECT_EQ(followed(last.flip('W').layout), "NHWC");
  EXPECT_EQ(followed(Layout(Format("WHCN:F"), {5, 4, 3, 2})), "NCHW");
  EXPECT_EQ(followed(Layout(Format("NCHW@CWNH"), {2, 3, 4, 5})), "CWNH");
}

TEST(Decision, InvalidCallsNameTheirCause) {
  const TensorView x = described(0, "NCHW", {2, 6, 7, 9}, f32);
  const TensorView w = described(1, "OIHW", {4, 6, 3, 5}, f32);
  const TensorView y = described(2, "NCHW", {2, 4, 5, 5}, f32);
  const auto with = [&](const ConvolutionOptions& options, const CallOptions& call = {}) {
    return explain_convolution(x, w, options, call);
  };
  EXPECT_REFUSED(with({.groups = 2}), mismatch, "convolution: x has 6 channels", "with x NCHW (2, 6, 7, 9) float32");
  EXPECT_REFUSED(with({.groups = 3}), invalid_argument, "4 output channels", "3 equal groups");
  EXPECT_REFUSED(with({.stride = {0}}), invalid_argument, "stride");
  EXPECT_REFUSED(with({.padding = {1, 2, 3}}), invalid_argument, "one for each of HW");
  EXPECT_REFUSED(with({.dilation = {4}}), mismatch, "spans 9 along H");
  EXPECT_REFUSED(with({.addend = x}), mismatch, "addend", "(2, 4, 5, 5)");
  EXPECT_REFUSED(with({.bias = described(3, "C", {4}, f16)}), mismatch, "bias is float16");
  EXPECT_REFUSED(with({.bias = described(3, "C", {6}, f32)}), mismatch, "bias");
  EXPECT_REFUSED(with({.activation = {ActivationKind::tanh, 2}}), invalid_argument, "coefficient");
  EXPECT_REFUSED(with({.dtype = f16}), unsupported, "their own type");
  EXPECT_REFUSED(with({.accumulate = f16}), unsupported, "accumulates float32 in float32");
  EXPECT_REFUSED(with({}, {.format = "NHWC", .out = y}), invalid_argument, "not both");
  EXPECT_REFUSED(with({}, {.format = "CHW"}), mismatch, "N");
  EXPECT_REFUSED(with({}, {.out = y.as_read_only()}), read_only, "y");
  EXPECT_REFUSED(with({}, {.out = y.slice('N', {0, 1}).broadcast('N', 2)}), overlap, "itself");
  EXPECT_REFUSED(with({}, {.out = described(0, "NCHW", {2, 4, 5, 5}, f32)}), overlap, "overlaps x");
  EXPECT_REFUSED(with({.addend = y.flip('H')}, {.out = y}), overlap, "the very same view");
  EXPECT_REFUSED(explain_convolution(x.rename("NKHW"), w), mismatch, "NKHW", "roles");
  EXPECT_REFUSED(explain_convolution(x, w.rename("KCRS")), mismatch, "KCRS", "OIHW");
  EXPECT_REFUSED(explain_convolution(x, described(1, "OIHW", {4, 6, 3, 5}, f16)), mismatch, "filter is float16");
  EXPECT_REFUSED(explain([&] { return pooling(described(0, "NC", {2, 3}, f32)); }), unsupported, "1 to 3 spatial");
  EXPECT_REFUSED(explain([&] { return pooling(described(0, "NCL", {2, 3, 4}, DType("int16"))); }), unsupported,
                 "int16");
  EXPECT_REFUSED(explain([&] { return pooling(x, {.padding = {2}}); }), invalid_argument, "less than the window");
  EXPECT_REFUSED(explain([&] { return pooling(x, {.beta = 1}); }), invalid_argument, "give out");
}

TEST(Decision, WithNoGpuACallSaysSo) {
  if (cuda_info().problem.empty()) {
    GTEST_SKIP() << "there is a GPU";
  }
  const Tensor x = Tensor::empty(Format("NCHW"), {1, 2, 4, 4}, f32);
  EXPECT_REFUSED(pooling(x), no_device, "needs a GPU");
  EXPECT_REFUSED(Handle(), no_device, "GPU");
}

TEST(Cache, DropsWhatWasUsedLongestAgo) {
  Cache cache(2);
  cache.insert(Key("a", 1), std::make_shared<int>(1));
  cache.insert(Key("a", 2), std::make_shared<int>(2));
  EXPECT_NE(cache.find(Key("a", 1)), nullptr);
  cache.insert(Key("b", 1), std::make_shared<int>(3));
  EXPECT_EQ(cache.size(), 2);
  EXPECT_EQ(cache.find(Key("a", 2)), nullptr);
  EXPECT_EQ(*std::static_pointer_cast<int>(cache.find(Key("a", 1))), 1);
  EXPECT_NE(Key(PerAxis{1, 2}, PerAxis{3}).bytes(), Key(PerAxis{1}, PerAxis{2, 3}).bytes());
}

}  // namespace
}  // namespace restride::cudnn
