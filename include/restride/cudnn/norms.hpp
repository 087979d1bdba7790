#pragma once

#include <cstdint>
#include <optional>

#include "restride/cudnn/call.hpp"

// x is float16, bfloat16, float32 or float64. The scale and the bias have one type: that of x, or float32 beside 16-bit
// data. Without them the scale is 1 and the bias 0. Variances are the biased ones, as in PyTorch. `out` may be x.
//
// These run on restride's own kernels. Layer and RMS norm take any dense order directly in which their axes are
// neighbours. The kernel shares out the other axes, in runs of 32 bytes, and if that gives under 256 pieces of work, x
// is staged with the normalised axes innermost where that is faster. Group norm takes any dense order in which N and C
// are neighbours, or one of them is outermost.
namespace restride::cudnn {

struct NormOptions {
  double epsilon = 1e-5;
};

/// `scale * (x - mean) / sqrt(variance + epsilon) + bias`, with statistics over `axes`. The parameters have those axes.
[[nodiscard]] RESTRIDE_API Tensor layer_norm(const Operand& x, const Axes& axes,
                                             const std::optional<Operand>& scale = {},
                                             const std::optional<Operand>& bias = {}, const NormOptions& options = {},
                                             const CallOptions& call = {});

/// `scale * x / sqrt(mean(x * x) + epsilon)`, with the mean over `axes`. The scale has those axes.
[[nodiscard]] RESTRIDE_API Tensor rms_norm(const Operand& x, const Axes& axes, const std::optional<Operand>& scale = {},
                                           const NormOptions& options = {}, const CallOptions& call = {});

/// As `layer_norm`, with statistics for each sample and each of `groups` runs of channels. The parameters have the axis
/// C. With a group for each channel, this is instance norm.
[[nodiscard]] RESTRIDE_API Tensor group_norm(const Operand& x, std::int64_t groups,
                                             const std::optional<Operand>& scale = {},
                                             const std::optional<Operand>& bias = {}, const NormOptions& options = {},
                                             const CallOptions& call = {});

/// Those of the parameters are there only if a scale was given, and have its type and axes.
struct NormGradients {
  Tensor dx;
  std::optional<Tensor> dscale{};
  std::optional<Tensor> dbias{};  ///< Not for `rms_norm`.
};

/// The gradients from `dy`, that of the result. They take the statistics afresh. The format and `out` are for dx.
[[nodiscard]] RESTRIDE_API NormGradients layer_norm_gradient(const Operand& x, const Operand& dy, const Axes& axes,
                                                             const std::optional<Operand>& scale = {},
                                                             const NormOptions& options = {},
                                                             const CallOptions& call = {});
[[nodiscard]] RESTRIDE_API NormGradients rms_norm_gradient(const Operand& x, const Operand& dy, const Axes& axes,
                                                           const std::optional<Operand>& scale = {},
                                                           const NormOptions& options = {},
                                                           const CallOptions& call = {});
[[nodiscard]] RESTRIDE_API NormGradients group_norm_gradient(const Operand& x, const Operand& dy, std::int64_t groups,
                                                             const std::optional<Operand>& scale = {},
                                                             const NormOptions& options = {},
                                                             const CallOptions& call = {});

}  // namespace restride::cudnn
