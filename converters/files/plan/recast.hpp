#pragma once

#include <optional>

#include "files/plan/relayout.hpp"
#include "restride/transform.hpp"

namespace restride::files {

struct Packing;

/// What is left of a conversion once a `Move` is taken out of it. Elements get their new values and their padding as
/// they are read, the move rearranges that larger array, and padding that the output lacks is cut off its result.
///
/// Axes are numbered as the input is stored.
struct Recast {
  /// The input's own padding: the indices of `axis` from `extent` on, which are read as zeros whatever they hold.
  /// A blocked input always has this, though its last block may be full.
  struct Padding {
    std::size_t axis = 0;
    std::optional<std::size_t> lanes{};  ///< If there is one, `axis` counts blocks.
    std::int64_t extent = 0;
  };

  /// The array that the move takes, in memory order. Axes that the input lacks come last.
  ElementType element{};
  Extents shape{};
  /// The index of the input's first element in that array. Empty means zeros.
  Extents origin{};
  /// The array that the move gives, of which the output is the first corner. Axes that the output lacks come last.
  Extents moved_shape{};

  std::optional<Padding> padding{};
  /// Absent if every bit is kept. Otherwise it has a `dtype` and no `pad`.
  std::optional<Transform> values{};
  /// The axis that the lists of `values` run along, if any has several.
  std::optional<std::size_t> channels{};
  /// If set, it says how the values change, and `values` has only their new type.
  std::shared_ptr<const Packing> packing{};
};

/// The size of the array that the plan's move works on, or 0 if there is nothing to write.
[[nodiscard]] inline std::int64_t moved_bytes(const ArrayPlan& plan) {
  const std::int64_t bytes = plan.output.bytes();
  return plan.recast && bytes > 0 ? checked_bytes(plan.recast->element.size, plan.recast->shape) : bytes;
}

[[nodiscard]] inline bool is_floating(DType dtype) {
  return dtype.kind() == TypeKind::floating || dtype.kind() == TypeKind::bfloat;
}

[[nodiscard]] inline bool does_nothing(const Transform& transform) {
  return !transform.dtype && !transform.normalizes() && transform.pad.empty();
}

// As `plan_relayout`, `plan_rule` and `plan_copy`, with a transform. Each throws if that does not fit the array.

/// Also for blocks and padding in the request or the record.
[[nodiscard]] Relayout plan_recast(const ArrayInfo& array, const LayoutRequest& request, bool holds_column_major,
                                   const Transform& transform);
/// If the rule flips C, the lists follow the order of the side that is normalised.
[[nodiscard]] Relayout plan_recast(const ArrayInfo& array, const Rule& rule, const Transform& transform);
/// For an array whose axes have no names.
[[nodiscard]] Relayout plan_recast(const ArrayInfo& array, const Transform& transform);

/// Letters for `rank` axes, none of which is C.
[[nodiscard]] std::string letters_without_c(std::size_t rank);

}  // namespace restride::files
