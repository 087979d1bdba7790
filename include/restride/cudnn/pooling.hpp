#pragma once

#include "restride/cudnn/call.hpp"

namespace restride::cudnn {

enum class PoolingMode {
  max,
  max_deterministic,  ///< The same values, but a gradient that has the same bits on every run.
  average,            ///< Counts the padding, as zeros.
  average_without_padding,
};

struct PoolingOptions {
  PerAxis window{2};
  /// If empty, the window.
  PerAxis stride{};
  /// At both ends. Less than the window.
  PerAxis padding{0};
  PoolingMode mode = PoolingMode::max;
  /// Whether a NaN wins a maximum, or is passed over.
  bool propagate_nan = true;
  // result = alpha * pooling + beta * out
  double alpha = 1;
  double beta = 0;
  /// In place of `padding`: as much as gives `ceil(extent / stride)` positions, with any odd one at the far end.
  bool same_padding = false;
};

/// Pools over one to three spatial axes. x is float16, bfloat16, float32, float64 or int8. Windows that would reach
/// past the padding are left out.
///
/// x goes in directly if it is channels-first or channels-last. Where `same_padding` is uneven, `average` stages x with
/// the odd zeros.
[[nodiscard]] RESTRIDE_API Tensor pooling(const Operand& x, const PoolingOptions& options = {},
                                          const CallOptions& call = {});

/// The gradient of x from `dy`, that of the result `y`, which was made with alpha 1 and beta 0. It follows the format
/// of x, and is not for int8.
[[nodiscard]] RESTRIDE_API Tensor pooling_gradient(const Operand& x, const Operand& y, const Operand& dy,
                                                   const PoolingOptions& options = {}, const CallOptions& call = {});

}  // namespace restride::cudnn
