#pragma once

#include <string>
#include <string_view>

#include "restride/tensor_view.hpp"

namespace restride {

/// What a call would do, and why.
struct RESTRIDE_API Explanation {
  Layout source;
  Layout result;
  /// Why bytes move, or why none need to.
  std::string reason;
  /// The kernel family and its loops, for people to read. Empty if nothing is copied.
  std::string plan{};
  /// The kernels that would run, and any transfer between them, such as "upload as uint8; gpu planes".
  std::string kernel{};

  [[nodiscard]] bool copies() const noexcept { return !plan.empty(); }
  [[nodiscard]] std::string to_string() const;
};

// None of these reads, writes or allocates elements, or needs a GPU.

/// What `source.to(format, options)` would do. Under `CopyPolicy::never` it describes the copy that would be refused.
[[nodiscard]] RESTRIDE_API Explanation explain(const TensorView& source, const Format& format,
                                               const ToOptions& options = {});
[[nodiscard]] RESTRIDE_API Explanation explain(const TensorView& source, std::string_view format,
                                               const ToOptions& options = {});
/// The same for an array that is only described.
[[nodiscard]] RESTRIDE_API Explanation explain(const Layout& source, DType dtype, const Format& format,
                                               const Transform& transform = {});
/// What `source.copy_to(destination, {}, transform)` would do. Throws for invalid arguments as that call would.
[[nodiscard]] RESTRIDE_API Explanation explain(const TensorView& source, const TensorView& destination,
                                               const Transform& transform = {});

}  // namespace restride
