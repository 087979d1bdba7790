#pragma once

#include <string>

#include "plan/fused_plan.hpp"
#include "plan/route.hpp"
#include "restride/tensor_view.hpp"

// The decisions that the verbs and `explain` share, so that the two cannot disagree.
namespace restride {

/// What `to` does with a source.
struct Conversion {
  enum class Cause { fits, asked, other_device, other_order, transformed };

  Conversion(const Layout& source, DType source_dtype, Device source_device, const Format& format,
             const ToOptions& options);

  [[nodiscard]] bool copies() const noexcept { return cause != Cause::fits; }
  [[nodiscard]] std::string reason() const;

  Layout source;  ///< With the result's axes.
  Layout result;
  Order order;
  DType source_dtype;
  DType dtype;
  bool normalizes;
  bool swaps;
  Device source_device;
  Device device;
  Cause cause = Cause::fits;
};

/// The plan of `source.copy_to(destination)`. Throws if that call is invalid.
Plan plan_copy(const TensorView& source, const TensorView& destination);

/// As `plan_copy`, for a fused copy.
FusedPlan plan_fused_copy(const TensorView& source, const TensorView& destination, const Transform& transform);

/// Whether one back end can work on both.
constexpr bool same_side(Device a, Device b) noexcept { return a == b || (a.is_host() && b.is_host()); }

}  // namespace restride
