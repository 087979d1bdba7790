#pragma once

#include <optional>
#include <string>

#include "files/model/layout_record.hpp"
#include "files/model/writer.hpp"
#include "files/plan/move.hpp"
#include "files/plan/rule.hpp"

namespace restride::files {

[[nodiscard]] inline Format row_major(const Axes& axes) { return {axes, Order(axes)}; }

/// The user's words for a change of layout.
class LayoutRequest {
 public:
  /// Names no axes: an array keeps its shape, and becomes row-major.
  LayoutRequest() = default;
  /// `from` names the axes of the shape that a header states, and defaults to those that the file records or names.
  /// `to` defaults to those axes, row-major, with any block that they have. Throws `invalid_argument` if either is
  /// malformed. Errors call `from` by the literal `from_option`.
  LayoutRequest(const std::optional<std::string>& from, const std::optional<std::string>& to,
                std::string_view from_option = "source");

  [[nodiscard]] const std::optional<Format>& from() const noexcept { return from_; }
  [[nodiscard]] const std::optional<std::string>& to() const noexcept { return to_; }
  /// The rank of a header that `from` fits, which counts the lanes of a block.
  [[nodiscard]] std::size_t from_rank() const;
  /// What `from` says after a colon, as in `NCHW[C4]:C=3`: the true extent of a padded axis.
  [[nodiscard]] const std::optional<Pad>& from_extent() const noexcept { return from_extent_; }
  /// How `array` is stored, without the padding that `from` or the record names. Throws `mismatch` if `from` has
  /// another rank, or contradicts the header or the record, and `invalid_argument` if nothing names the axes.
  [[nodiscard]] Layout source(const ArrayInfo& array) const;
  [[nodiscard]] Format target(const Axes& source) const;

 private:
  std::optional<Format> from_;
  std::optional<Pad> from_extent_;
  std::optional<std::string> to_;
  std::string_view from_option_ = "source";
  bool states_order_ = false;
};

/// How one array changes.
struct Relayout {
  ArrayPlan plan;
  Move move;
  /// The axes of each header's shape, with its order. Empty if they have no names.
  std::string input_axes{};
  std::string output_axes{};
};

/// For plain layouts; `plan_recast` takes all others. A column-major target keeps its shape and is flagged so, if the
/// output `holds_column_major`. Any other is stored with its shape in memory order.
[[nodiscard]] Relayout plan_relayout(const ArrayInfo& array, const LayoutRequest& request, bool holds_column_major);

/// The result is row-major. Throws `mismatch` if the shape or the record does not fit the rule's left side.
[[nodiscard]] Relayout plan_rule(const ArrayInfo& array, const Rule& rule);

/// Keeps the shape. A column-major array stays so if `keep_order`, and otherwise becomes row-major.
[[nodiscard]] Relayout plan_copy(const ArrayInfo& array, bool keep_order);

/// Keeps the shape of the output, and stores its first axis fastest.
void make_column_major(Relayout& relayout);

/// Applies `unfold_array` to both sides.
void unfold(Relayout& relayout);

}  // namespace restride::files
