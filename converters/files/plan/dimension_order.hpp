#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/model/reader.hpp"
#include "files/plan/rule.hpp"

namespace restride::files {

/// `lat,-lon,time`: an order for a file's own dimensions, in which a minus sign flips one.
class DimensionOrder {
 public:
  DimensionOrder() = default;
  /// Whether the text of `source` or `target` is such a list, rather than a format.
  [[nodiscard]] static bool is_list(std::string_view text);
  /// Throws `invalid_argument`, about the option `subject`, for an empty or a repeated name.
  DimensionOrder(std::string_view text, std::string_view subject);
  /// The order that the letters `text` mean in a file whose dimensions have those letters as names. Otherwise none.
  [[nodiscard]] static DimensionOrder of_letters(std::string_view text, const Contents& contents);

  [[nodiscard]] bool is_empty() const noexcept { return names_.empty(); }
  [[nodiscard]] bool flips(const ArrayInfo& array, std::size_t axis) const;
  /// Throws `mismatch` for a name that no array has.
  void check(const Contents& contents) const;
  /// Gives these names to the axes of each selected array of this rank. Throws `mismatch` if there is none, or if the
  /// file has other names for them.
  void name_axes(Contents& contents, const std::vector<std::string>& select) const;

  /// Puts the dimensions that `array` has in this order, in the places that they held, and flips none. Empty for an
  /// array that the order is not about.
  [[nodiscard]] std::optional<Rule> rule_for(const ArrayInfo& array) const;

 private:
  std::vector<std::string> names_;
  std::vector<bool> flipped_;
};

/// Whether a dimension has no name, or that of a plain TIFF stack's pages, which says as little.
[[nodiscard]] inline bool is_nameless(const std::string& name) { return name.empty() || name == "i"; }

/// Whether `name` is that of the dimension, with or without its group. One letter may be in either case.
[[nodiscard]] bool has_name(const ArrayInfo& array, std::size_t axis, std::string_view name);

/// `the file has the dimensions 'time', 'lat'`, for an error.
[[nodiscard]] std::string dimension_listing(const Contents& contents);

}  // namespace restride::files
