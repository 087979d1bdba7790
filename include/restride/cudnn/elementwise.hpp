#pragma once

#include "restride/cudnn/call.hpp"

// The operands have any axes, and one of the types float16, bfloat16, float32 and float64. Axes are matched by letter,
// and an operand is repeated along those that it lacks or has with extent 1. The result has the axes of a, or of b if
// only b has them all, or else a's followed by the rest of b's. `out` may be an operand.
//
// These run on restride's own kernels, in float32 or for that type in float64. Each operand goes in directly in any
// dense order, so neither repeating nor a difference in order costs a copy.
namespace restride::cudnn {

struct ElementwiseOptions {
  // result = operation(alpha * a, alpha_b * b) + beta * out
  double alpha = 1;
  double alpha_b = 1;
  double beta = 0;
  /// Whether a NaN wins a minimum or maximum, or is passed over.
  bool propagate_nan = true;
};

[[nodiscard]] RESTRIDE_API Tensor add(const Operand& a, const Operand& b, const ElementwiseOptions& options = {},
                                      const CallOptions& call = {});
[[nodiscard]] RESTRIDE_API Tensor multiply(const Operand& a, const Operand& b, const ElementwiseOptions& options = {},
                                           const CallOptions& call = {});
[[nodiscard]] RESTRIDE_API Tensor minimum(const Operand& a, const Operand& b, const ElementwiseOptions& options = {},
                                          const CallOptions& call = {});
[[nodiscard]] RESTRIDE_API Tensor maximum(const Operand& a, const Operand& b, const ElementwiseOptions& options = {},
                                          const CallOptions& call = {});

[[nodiscard]] RESTRIDE_API Tensor square_root(const Operand& a, const ElementwiseOptions& options = {},
                                              const CallOptions& call = {});
/// `1 - a`, which is cuDNN's "not".
[[nodiscard]] RESTRIDE_API Tensor complement(const Operand& a, const ElementwiseOptions& options = {},
                                             const CallOptions& call = {});

/// `alpha * x`.
[[nodiscard]] RESTRIDE_API Tensor scale(const Operand& x, double alpha, const CallOptions& call = {});

}  // namespace restride::cudnn
