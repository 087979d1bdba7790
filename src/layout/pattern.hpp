#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "restride/axes.hpp"

namespace restride {

/// One side of a rule: a letter for each axis of a shape, or several in parentheses for an axis that merges them,
/// slowest first. A minus sign before a letter says that it runs backwards. `OIHW`, `OI-H-W`, `O(CHW)`.
class RESTRIDE_API Pattern {
 public:
  Pattern() = default;
  /// Throws `invalid_argument` if `text` is malformed.
  explicit Pattern(std::string_view text);

  /// The letters of each axis of the shape.
  [[nodiscard]] const std::vector<std::string>& groups() const noexcept { return groups_; }
  [[nodiscard]] std::size_t rank() const noexcept { return groups_.size(); }
  [[nodiscard]] const Axes& letters() const noexcept { return letters_; }
  [[nodiscard]] bool flips(char letter) const noexcept { return flipped_.find(letter) != std::string::npos; }
  /// Whether it has only letters.
  [[nodiscard]] bool is_plain() const noexcept { return flipped_.empty() && letters_.letters().size() == rank(); }
  [[nodiscard]] std::string to_string() const;

  friend bool operator==(const Pattern&, const Pattern&) = default;

 private:
  std::vector<std::string> groups_;
  Axes letters_;
  std::string flipped_;
};

/// `FROM->TO:SIZES`, as in `(HWC)O->O(CHW):H=7,W=7`. Letters that only `to` has are new axes of extent 1.
struct RESTRIDE_API AxisRule {
  AxisRule() = default;
  /// Throws `invalid_argument` if `text` is malformed, with a message about "it".
  explicit AxisRule(std::string_view text);

  /// The extent of each letter of `from`, whose rank `shape` has. Throws `mismatch` if the sizes do not fit, or a
  /// letter that is dropped has an extent other than 1. The message calls the rule `subject`.
  [[nodiscard]] std::map<char, std::int64_t> extents_in(std::span<const std::int64_t> shape,
                                                        std::string_view subject) const;

  Pattern from;
  Pattern to;
  std::map<char, std::int64_t> sizes;
};

}  // namespace restride
