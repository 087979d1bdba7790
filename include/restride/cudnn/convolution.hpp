#pragma once

#include <cstdint>
#include <optional>

#include "restride/cudnn/activation.hpp"
#include "restride/cudnn/call.hpp"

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
[[nodiscard]] RESTRIDE_API Tensor convolution(const Operand& x, const Operand& filter,
                                              const ConvolutionOptions& options = {}, const CallOptions& call = {});

/// The same filter, stored so that `convolution` with these arguments need not stage it. The elements of x are not
/// read. A filter that needs padding is still padded on each call.
[[nodiscard]] RESTRIDE_API Tensor prepare_filter(const Operand& x, const Operand& filter,
                                                 const ConvolutionOptions& options = {}, const CallOptions& call = {});

// A gradient may stage an operand whatever its layout, if the padding is uneven or, for x, if there are both a stride
// and a dilation.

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

/// The gradient of the bias, which is the sum of `dy` over every axis but the channel.
[[nodiscard]] RESTRIDE_API Tensor convolution_bias_gradient(const Operand& dy, const BiasGradientOptions& options = {},
                                                            const CallOptions& call = {});

}  // namespace restride::cudnn
