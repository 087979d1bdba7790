#pragma once

#include <optional>

#include "restride/cudnn/call.hpp"

namespace restride::cudnn {

enum class ActivationKind { identity, relu, clipped_relu, sigmoid, tanh, elu };

struct Activation {
  ActivationKind kind = ActivationKind::identity;
  /// The ceiling of `clipped_relu`, 6 by default, or the scale of `elu`, 1 by default.
  std::optional<double> coefficient{};
};

struct ActivationOptions {
  /// Whether `relu` and `clipped_relu` keep a NaN.
  bool propagate_nan = true;
  // result = alpha * function + beta * out
  double alpha = 1;
  double beta = 0;
};

/// Applies `function` to each element, on restride's own kernel. x has any axes, and is float16, bfloat16, float32 or
/// float64. Each operand goes in directly in any dense order, and may be broadcast. `out` may be x.
[[nodiscard]] RESTRIDE_API Tensor activation(const Operand& x, const Activation& function,
                                             const ActivationOptions& options = {}, const CallOptions& call = {});

/// The gradient of x from `dy`, that of the result `y`, which was made with alpha 1 and beta 0. It follows the format
/// of x. `out` may be dy.
[[nodiscard]] RESTRIDE_API Tensor activation_gradient(const Operand& x, const Operand& y, const Operand& dy,
                                                      const Activation& function, const ActivationOptions& options = {},
                                                      const CallOptions& call = {});

}  // namespace restride::cudnn
