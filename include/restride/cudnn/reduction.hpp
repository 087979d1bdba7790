#pragma once

#include "restride/cudnn/call.hpp"

namespace restride::cudnn {

enum class ReductionMode { sum, product, min, max, absolute_max, mean, norm1, norm2, product_without_zeros };

struct ReductionOptions {
  /// The axes to reduce. If empty, all.
  Axes axes{};
  ReductionMode mode = ReductionMode::sum;
  /// Whether a NaN wins a minimum or maximum, or is passed over.
  bool propagate_nan = true;
  // result = alpha * reduction + beta * out
  double alpha = 1;
  double beta = 0;
};

/// x has any axes, and is float16, bfloat16, float32 or float64. The result lacks the reduced axes, unless its format
/// or `out` has them, with extent 1.
///
/// It runs on restride's own kernel, which takes any dense order directly, and always gives the same bits for the same
/// call.
[[nodiscard]] RESTRIDE_API Tensor reduce(const Operand& x, const ReductionOptions& options = {},
                                         const CallOptions& call = {});

struct Extremes {
  Tensor values;
  /// int32. They count through the reduced axes in the order in which those were named, with the last one fastest,
  /// whatever the layout of x. Of equal extremes, any may be chosen.
  Tensor indices;
};

/// As `reduce`, for the modes `min` and `max`.
[[nodiscard]] RESTRIDE_API Extremes reduce_with_indices(const Operand& x, const ReductionOptions& options,
                                                        const CallOptions& call = {});

}  // namespace restride::cudnn
