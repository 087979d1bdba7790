#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "files/model/array_info.hpp"
#include "layout/pattern.hpp"

namespace restride::files {

/// The text of one option, or of one entry of a recipe.
struct Step {
  std::string text;
  std::string place{};  ///< `port.toml, line 3`. Empty for an option.

  /// What starts a message about it, if it is for the option `name`.
  [[nodiscard]] std::string subject(std::string_view name) const;
};

/// `GLOB=FROM->TO:SIZES`, as in `fc.weight=(HWC)O->O(CHW):H=7,W=7`. The glob and the sizes may be left out. One size
/// may be a list, as in `G=[1,0,2]`, which gives the old index for each new one.
struct Rule : AxisRule {
  /// Throws `invalid_argument` if `rule` is malformed.
  explicit Rule(std::string_view rule, std::string place = {});

  Step step;
  std::string subject;  ///< `the rule 'AB->BA'`, after any place.
  std::string glob = "*";
  char reordered = 0;
  std::vector<std::int64_t> order;
};

[[nodiscard]] std::string_view trimmed(std::string_view text);
/// A slash at the start of a name means nothing.
[[nodiscard]] inline std::string_view without_root(std::string_view name) {
  return name.substr(name.starts_with('/') ? 1 : 0);
}
/// From `[1, 0, 2]`. Empty unless it is such a list of up to 9 digits each.
[[nodiscard]] std::vector<std::int64_t> numbers_in_brackets(std::string_view text);

/// Finds a file's arrays by name or by glob. The arrays must outlive it. A slash at the start of either is ignored.
class Names {
 public:
  explicit Names(std::span<const ArrayInfo> arrays) : arrays_(arrays) {}

  /// The array called `glob`, which takes no search. Failing that, those that it matches as in the shell, where `*`
  /// also matches `/` and `.`.
  [[nodiscard]] std::vector<std::size_t> matching(const std::string& glob) const;
  /// Whether an array is called `glob`.
  [[nodiscard]] bool has(const std::string& glob) const;
  /// For each array, whether one of `globs` picks it, or there are none. Throws `mismatch` for one that picks nothing.
  [[nodiscard]] std::vector<bool> selected(const std::vector<std::string>& globs) const;
  /// `the file has 'a' (2, 3), 'b' (4,)`, for an error.
  [[nodiscard]] std::string listing() const;

 private:
  std::span<const ArrayInfo> arrays_;
  /// Filled by the first question.
  mutable std::unordered_multimap<std::string_view, std::size_t> by_name_;
};

}  // namespace restride::files
