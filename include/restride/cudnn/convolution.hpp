#pragma once

#include <cstdint>
#include <optional>

#include "restride/cudnn/activation.hpp"
#include "restride/cudnn/call.hpp"

// The cost model. Unless it measures, a convolution adds these penalties to the copies of each route. call.hpp defines
// routes and passes. Times are in microseconds (us) and picoseconds (ps).
//
// - Channels-last on tensor cores has none.
// - Channels-first on tensor cores, cuDNN converts for itself. That takes 2.5 us and 1.8 passes for each operand whose
//   channels, in a group, fill 16 bytes.
// - A channels-first 1x1 convolution without stride, padding or groups is a matrix product, and has none if a plane
//   fills 16 bytes. Otherwise it has 1 us for each 10^8 multiply-adds, or 2 if a plane does not fill 8 bytes.
// - With under 16 bytes in a pixel of x, as in a network's first layer, each position and each 64 outputs take 18 ps,
//   and 2 more for each tap. For dx the figures are 100 and 15, and for the filter's gradient 70 and 1.5.
// - The route *as patches* gathers the windows and multiplies them as a matrix. It has one more copy, of the patches,
//   which must fit the workspace limit.
// - Depthwise on restride's kernel has one copy where cuDNN is fast. That is channels-last in 16 bits with a square
//   window, even padding and no bias, except for a dx with a stride or over 5 taps.
// - Depthwise on cuDNN has one copy everywhere else, if restride's kernel takes the call. Channels-first, it also has
//   1 us for each 5 million multiply-adds, or 25 us for a strided dx.
// - float32 without `tf32` has none in either order.
// - float64 takes 1.4 times as long channels-last.
namespace restride::cudnn {

struct ConvolutionOptions {
  PerAxis stride{1};
  PerAxis padding{0};
  /// The padding at the far end of each axis. If empty, the same as `padding`.
  PerAxis padding_after{};
  PerAxis dilation{1};
  /// As many as x has channels make it depthwise.
  std::int64_t groups = 1;
  /// True convolution, as in Flux, and not cross-correlation.
  bool flip = false;

  // result = activation(alpha * convolution + beta * addend + bias)
  double alpha = 1;
  double beta = 1;
  /// Has the result's extents and type, and may be `out` itself.
  std::optional<Operand> addend{};
  /// One value per channel of the result, of its type, or float32 for int8 operands.
  std::optional<Operand> bias{};
  Activation activation{};

  /// For int8 operands: int8, the default; float32; or int32, which holds the exact sums and so takes no alpha, addend,
  /// bias or activation. To int8, the value is rounded to nearest, ties to even, and then saturated to [-128, 127].
  std::optional<DType> dtype{};
  /// float32 for the 16-bit types, though float16 may ask for float16; int32 for int8; otherwise the operands' type.
  /// Unless float32 is named, 16-bit operands may get an engine that rounds its partial sums to their type.
  std::optional<DType> accumulate{};
  /// Let tensor cores round float32 operands to 10 bits of mantissa.
  bool tf32 = false;
  /// Use only engines that give the same bits on every run.
  bool deterministic = false;
  /// In bytes. Engines that need more are not used.
  std::int64_t workspace_limit = std::int64_t{1} << 30;
  /// In place of `padding`: as much as gives `ceil(extent / stride)` positions, with any odd one at the far end.
  bool same_padding = false;
};

/// Convolves over one to three spatial axes. x has the axes N (which may be absent), C and space; the filter has O, I
/// and space. Both are float16, bfloat16, float32, float64 or int8.
///
/// It uses cuDNN's graph API, and takes operands directly if they are channels-first or channels-last, whichever is
/// expected to be faster. A 2-D depthwise convolution with 3, 5 or 7 taps and a stride of 1 or 2, in float16, bfloat16
/// or float32, runs on restride's own kernel unless cuDNN's is faster. That kernel takes channels-first, and
/// channels-last if a pixel is a multiple of 8 bytes.
///
/// Some of cuDNN's fastest engines round partial sums to 16 bits, and PyTorch uses them too. Against float64, the norm
/// of their error stays within 8 unit roundoffs of the result's norm: 0.4% for float16, and 3% for bfloat16. Naming
/// float32 as `accumulate` rules out the engines that declare it, which leaves 4 roundoffs. The GPU tests check both
/// bounds on random data. cuDNN's engine 23 is never used in 3-D where it gives wrong results: for the data gradient,
/// and forward from cuDNN 9.8 to 9.14.
///
/// The bias and the activation are fused if cuDNN recommends a ready kernel, on tensor cores where they may be used.
/// `measure` also tries the kernels that cuDNN compiles. What a fused activation makes of a NaN depends on the engine.
/// If they are not fused they take passes of their own, and the sums are first rounded to the result's type, or for
/// int8 operands pass through memory as float32.
///
/// int8 products are summed exactly in int32. The operands go in directly if they are channels-last, with each group's
/// channels in multiples of 4. Other counts are staged with more channels of zeros. Nothing rescales the range, so
/// choose `alpha` to make the values fit: with 0.5, the sums 1, 3, 5, -3, 635 and -640 give the int8 values 0, 2, 2,
/// -2, 127 and -128. A float32 result loses bits above 2^24. An int32 result needs cuDNN's compiled kernels, and so
/// NVRTC and sm_80 or later.
[[nodiscard]] RESTRIDE_API Tensor convolution(const Operand& x, const Operand& filter,
                                              const ConvolutionOptions& options = {}, const CallOptions& call = {});

/// The same filter, stored so that `convolution` with these arguments need not stage it. The elements of x are not
/// read. A filter that the route must extend with zeros is still staged on each call.
[[nodiscard]] RESTRIDE_API Tensor prepare_filter(const Operand& x, const Operand& filter,
                                                 const ConvolutionOptions& options = {}, const CallOptions& call = {});

// cuDNN gives wrong gradients when the padding is uneven, and 9.14 may crash on a data gradient that has both a stride
// and a dilation. Such calls are made with explicit zeros in x, dy or the filter instead. That may stage an operand
// whatever its layout, and an infinity or NaN that meets one of those zeros gives NaN.

/// The gradient of x from that of the result, which is also the transposed convolution of `dy`. `extents` are the
/// spatial extents of x; if empty, the smallest that give dy's, or under `same_padding` the largest. Alpha, addend,
/// bias and activation apply to this call's own result.
[[nodiscard]] RESTRIDE_API Tensor convolution_data_gradient(const Operand& dy, const Operand& filter,
                                                            const PerAxis& extents = {},
                                                            const ConvolutionOptions& options = {},
                                                            const CallOptions& call = {});

/// The gradient of the filter. It has the shape of `filter`, whose elements are not read, and follows its format. To
/// accumulate, give one tensor as both addend and `out`.
[[nodiscard]] RESTRIDE_API Tensor convolution_filter_gradient(const Operand& x, const Operand& dy,
                                                              const Operand& filter,
                                                              const ConvolutionOptions& options = {},
                                                              const CallOptions& call = {});

struct BiasGradientOptions {
  // result = alpha * gradient + beta * out
  double alpha = 1;
  double beta = 0;
};

/// The gradient of the bias, which is the sum of `dy` over every axis but the channel. It takes any dense order
/// directly.
[[nodiscard]] RESTRIDE_API Tensor convolution_bias_gradient(const Operand& dy, const BiasGradientOptions& options = {},
                                                            const CallOptions& call = {});

}  // namespace restride::cudnn
