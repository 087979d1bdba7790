#pragma once

#include "restride/cudnn/call.hpp"

namespace restride::cudnn {

enum class SoftmaxMode {
  accurate,  ///< Subtracts the maximum first.
  fast,      ///< Does not, and so overflows on large values.
  log,       ///< The logarithm of `accurate`.
};

struct SoftmaxOptions {
  /// The axes over which the result sums to 1. If empty, the channel.
  Axes axes{};
  SoftmaxMode mode = SoftmaxMode::accurate;
  // result = alpha * softmax + beta * out
  double alpha = 1;
  double beta = 0;
};

/// x has any axes, and is float16, bfloat16, float32 or float64. `out` may be x.
///
/// cuDNN's kernel takes any dense order in which the softmax's axes are neighbours. Unless they are innermost, that
/// route has a penalty of 4 passes, or of 0.35 microseconds for each element of a row if that is more.
[[nodiscard]] RESTRIDE_API Tensor softmax(const Operand& x, const SoftmaxOptions& options = {},
                                          const CallOptions& call = {});

/// The gradient of x from `dy`, that of the result `y`, which was made with alpha 1 and beta 0. It follows the format
/// of y. `out` may be dy.
[[nodiscard]] RESTRIDE_API Tensor softmax_gradient(const Operand& y, const Operand& dy,
                                                   const SoftmaxOptions& options = {}, const CallOptions& call = {});

}  // namespace restride::cudnn
