#pragma once

#include <optional>

#include "restride/cudnn/call.hpp"

// x has the axes N (which may be absent), C and any others, and is float16, bfloat16, float32 or float64. Scale, bias
// and all statistics are float32, or float64 beside float64 data. They have the axis C, or per activation all but N.
//
// These run on restride's own kernels, which take any one dense order directly. Per activation, N must be outermost.
namespace restride::cudnn {

struct BatchNormOptions {
  /// Takes statistics over the batch alone, and not over space as well.
  bool per_activation = false;
  double epsilon = 1e-5;
  // result = alpha * normalisation + beta * out
  double alpha = 1;
  double beta = 0;
};

/// For inference: `scale * (x - mean) / sqrt(variance + epsilon) + bias`.
[[nodiscard]] RESTRIDE_API Tensor batch_norm(const Operand& x, const Operand& scale, const Operand& bias,
                                             const Operand& mean, const Operand& variance,
                                             const BatchNormOptions& options = {}, const CallOptions& call = {});

/// Each becomes `(1 - momentum) * itself + momentum * the batch's`, with the unbiased variance, as in PyTorch.
struct RunningStatistics {
  Operand mean;
  Operand variance;
  double momentum = 0.1;
};

struct BatchNormResult {
  Tensor y;
  Tensor mean;
  Tensor inverse_deviation;  ///< `1 / sqrt(variance + epsilon)`, with the biased variance.
};

/// Normalises by the batch's own statistics, and updates `running` in place. An empty batch leaves it as it is.
[[nodiscard]] RESTRIDE_API BatchNormResult batch_norm_training(const Operand& x, const Operand& scale,
                                                               const Operand& bias,
                                                               const std::optional<RunningStatistics>& running = {},
                                                               const BatchNormOptions& options = {},
                                                               const CallOptions& call = {});

struct BatchNormGradients {
  Tensor dx;
  Tensor dscale;
  Tensor dbias;
};

/// The gradients of `batch_norm_training`, from `dy` and the statistics that it returned. Alpha scales all three. Beta,
/// the format and `out` are for that of x.
[[nodiscard]] RESTRIDE_API BatchNormGradients batch_norm_gradient(const Operand& x, const Operand& dy,
                                                                  const Operand& scale, const Operand& mean,
                                                                  const Operand& inverse_deviation,
                                                                  const BatchNormOptions& options = {},
                                                                  const CallOptions& call = {});

}  // namespace restride::cudnn
