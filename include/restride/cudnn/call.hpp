#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "restride/cudnn/explain.hpp"
#include "restride/cudnn/handle.hpp"
#include "restride/cudnn/roles.hpp"
#include "restride/tensor.hpp"

// Every operation queues its work on the context's stream, and returns without waiting. An invalid call throws before
// anything is written. Results, staging memory and workspace come from the context's allocator.
//
// All operands are on one GPU: nothing is uploaded for you. A kernel gets only the layouts that its operation names,
// aligned to 16 bytes, because cuDNN is many times slower on most others, and faults on some. Any other operand is
// *staged*, which means that it goes through a temporary copy. *Channels-first* is dense NCHW with OIHW, and
// *channels-last* is dense NHWC with OHWI, for all operands alike.
//
// Each way to run an operation is a *route*. A call takes the one whose copies and penalty add up to the least time,
// and if cuDNN has no engine for it, the next. In those estimates a *pass* over a tensor takes 1 microsecond for each
// 1.7 MB, and a copy 4 more. The figures are an H200's with cuDNN 9.19, and only their ratios matter.
//
// - Empty operands give an empty result, or the value of no elements: zeros for a sum or a gradient, 1 for a product,
//   and NaN for a mean. A minimum or maximum of none is refused.
// - A batch of more than 2^31 - 1 elements is split. One sample that large is refused, and so is such a batch in an
//   operation that joins samples, as a filter's gradient does.
// - Before capturing a call in a CUDA graph, run it once on the same thread, so that its handle and plan exist.
namespace restride::cudnn {

/// A `Tensor`, whose owner is held until the GPU work has finished, or a `TensorView`, whose memory must last that
/// long.
class Operand : public Tensor {
 public:
  Operand(const Tensor& tensor) noexcept : Tensor(tensor) {}
  Operand(const TensorView& view) noexcept : Tensor(view, nullptr) {}
};

/// One value for all spatial axes, or one for each, in the order that `Roles::space` gives.
using PerAxis = std::vector<std::int64_t>;

/// What every operation takes.
struct CallOptions {
  /// The result's format. If empty, it follows the input. `fastest` keeps the input's axes, and leaves the bytes in the
  /// order that cuDNN writes, so that a chain of calls converts once at each end.
  std::string format{};
  /// Write the result here, and return it. It may have any strides, but may not overlap an input unless the operation
  /// says so. Excludes `format`.
  std::optional<Operand> out{};
  /// Under `never`, a call that would have to stage an operand throws `copy_required` with the reason.
  CopyPolicy copy = CopyPolicy::if_needed;
  /// Time the candidate layouts and engines, conversions included, and remember the winner for these shapes. The first
  /// such call synchronises the stream. While the stream is being captured nothing is timed. A `fastest` result in a
  /// layout that is usually slower counts as one more conversion. See also `use_measurement_cache`.
  bool measure = false;
  /// Where samples are independent, the most to give cuDNN at once, which bounds the staging memory. 0 is no limit.
  std::int64_t batch_limit = 0;
  Roles roles{};
  Context context = Context();  // Braces here make GCC 12 warn, as in `ToOptions`.
  std::optional<Handle> handle{};
  /// If set, receives an account of what the call did.
  Explanation* report = nullptr;
  /// Only check the call and fill in `report`. Nothing is allocated or queued, and the results are empty.
  bool dry_run = false;
};

}  // namespace restride::cudnn
