#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/model/writer.hpp"
#include "files/plan/rule.hpp"

// Dropping, splitting, joining and renaming arrays, as far as their names tell.
namespace restride::files {

/// A glob whose stars capture what they match, or a name whose stars stand for such captures.
class NamePattern {
 public:
  explicit NamePattern(std::string_view text);

  [[nodiscard]] const std::string& text() const noexcept { return text_; }
  [[nodiscard]] std::size_t stars() const noexcept { return between_.size() - 1; }
  /// Each star but the last takes as little as it can. A name always matches itself.
  [[nodiscard]] std::optional<std::vector<std::string>> match(std::string_view name) const;
  /// `captures` has at least one for each star.
  [[nodiscard]] std::string fill(const std::vector<std::string>& captures) const;
  /// The same, as the new name of `name`, which `from` has matched. A slash at its start stays if this pattern has one
  /// too, or if both start with a star.
  [[nodiscard]] std::string replace(const NamePattern& from, std::string_view name,
                                    const std::vector<std::string>& captures) const;
  /// Whether it has a `?` or a `[...]`, which capture nothing.
  [[nodiscard]] bool has_classes() const noexcept { return has_classes_; }

 private:
  struct Stretch {
    std::string glob{};
    std::string literal{};
    std::size_t length = 0;  ///< Of what it matches.
  };

  std::string text_;
  std::vector<Stretch> between_{1};
  bool has_root_;
  bool has_classes_ = false;
};

/// `A,B=C,D`: arrays that match the left side become those of the right.
struct Edit {
  enum class Kind : std::uint8_t { split, join, add, rename };

  /// Throws `invalid_argument` if the text is malformed.
  Edit(Kind kind, const Step& step);

  Kind kind;
  std::string subject;  ///< As `Step::subject`.
  std::vector<NamePattern> from;
  std::vector<NamePattern> to;
  /// For a split, the proportions of the parts: `[4,1,1]` after the last name.
  std::vector<std::int64_t> shares;
};

struct Edits {
  std::vector<Step> drop;
  std::vector<Edit> regroup;  ///< The splits, joins and sums.
  std::vector<Edit> rename;

  [[nodiscard]] bool is_empty() const noexcept { return drop.empty() && regroup.empty() && rename.empty(); }
};

/// The arrays that one split, join or sum takes, and the names of those that it gives.
struct Group {
  const Edit* edit = nullptr;
  std::vector<std::size_t> members;
  std::vector<std::string> names;
};

// Each throws `mismatch` for a pattern that matches nothing.

/// The indices of the arrays that are not dropped.
[[nodiscard]] std::vector<std::size_t> kept_arrays(std::span<const ArrayInfo> arrays, const Edits& edits);
/// Throws too if an array would be in two groups, or lacks a partner.
[[nodiscard]] std::vector<Group> find_groups(std::span<const ArrayInfo> arrays, const Edits& edits);
/// Throws too if two outputs end up with one name.
void rename_outputs(std::span<ArrayPlan> plans, const Edits& edits);

}  // namespace restride::files
