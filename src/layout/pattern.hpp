// The one pattern language, in two spellings. File rules have a letter for each axis, and einops has words.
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

/// The words of a rule. Each is known by a symbol, which is to such a rule what a letter is to the others.
class RESTRIDE_API Words {
 public:
  static constexpr char ellipsis = 0;

  /// Adds the word if it is new. Throws `invalid_argument` past 127 of them.
  char symbol(std::string_view word);
  [[nodiscard]] const std::string& word(char symbol) const { return words_.at(symbol); }
  [[nodiscard]] bool is_used() const noexcept { return words_.size() > 1; }

 private:
  std::vector<std::string> words_{"..."};
};

/// One side of a rule: a letter for each axis of a shape, or several in parentheses for an axis that merges them,
/// slowest first. A minus sign before a letter says that it runs backwards. `OIHW`, `OI-H-W`, `O(CHW)`.
///
/// In words, spaces separate the names, and there are no minus signs. `1` and `()` are an axis of extent 1, and `...`
/// stands for any number of axes. `b (h w) 1 ...`.
class RESTRIDE_API Pattern {
 public:
  Pattern() = default;
  /// It is in words if there are `words` to add them to. Throws `invalid_argument` if `text` is malformed.
  explicit Pattern(std::string_view text, Words* words = nullptr);

  /// The letters or symbols of each axis of the shape.
  [[nodiscard]] const std::vector<std::string>& groups() const noexcept { return groups_; }
  [[nodiscard]] std::size_t rank() const noexcept { return groups_.size(); }
  /// Those of all the groups.
  [[nodiscard]] std::string symbols() const;
  [[nodiscard]] bool contains(char symbol) const { return symbols().find(symbol) != std::string::npos; }
  /// None if it is in words.
  [[nodiscard]] const Axes& letters() const noexcept { return letters_; }
  [[nodiscard]] bool flips(char letter) const noexcept { return flipped_.find(letter) != std::string::npos; }
  /// Whether it has only letters.
  [[nodiscard]] bool is_plain() const noexcept { return flipped_.empty() && letters_.letters().size() == rank(); }
  [[nodiscard]] bool groups_its_ellipsis() const noexcept { return grouped_ellipsis_; }
  /// For one in letters.
  [[nodiscard]] std::string to_string() const;

  /// Puts these symbols in the place of the ellipsis.
  void expand(std::string_view symbols);

  friend bool operator==(const Pattern&, const Pattern&) = default;

 private:
  std::vector<std::string> groups_;
  Axes letters_;
  std::string flipped_;
  bool grouped_ellipsis_ = false;
};

/// `FROM->TO:SIZES`, as in `(HWC)O->O(CHW):H=7,W=7`. Letters that only `to` has are new axes of extent 1.
struct RESTRIDE_API AxisRule {
  using NamedSizes = std::map<std::string, std::int64_t>;

  AxisRule() = default;
  /// Throws `invalid_argument` if `text` is malformed, with a message about "it".
  explicit AxisRule(std::string_view text);
  /// The same in words, for an array of this rank, as in `b (h w) ... -> b ... h w`. Both sides have the same names.
  AxisRule(std::string_view text, const NamedSizes& named, std::size_t rank);

  /// The extent of each letter of `from`, whose rank `shape` has. Throws `mismatch` if the sizes do not fit, or a
  /// letter that is dropped has an extent other than 1. The message calls the rule `subject`.
  [[nodiscard]] std::map<char, std::int64_t> extents_in(std::span<const std::int64_t> shape,
                                                        std::string_view subject) const;

  Pattern from;
  Pattern to;
  std::map<char, std::int64_t> sizes;
  Words words;
};

}  // namespace restride
