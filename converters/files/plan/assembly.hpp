#pragma once

#include <vector>

#include "files/plan/edits.hpp"
#include "files/plan/relayout.hpp"

namespace restride::files {

/// `count` indices of an axis, from `from` in a member and from `to` in the array that is assembled.
struct Run {
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::int64_t count = 0;
};

/// An array that is put together from what rules make of others, as it is read. All are row-major.
struct Assembly {
  struct Member {
    ArrayPlan plan;
    Move move;
    /// For each axis, the runs that it gives, in the order of `to`.
    std::vector<std::vector<Run>> runs;
    std::optional<std::size_t> reordered_axis{};
    /// As in `Treatment`.
    std::string input_axes{};
    std::string output_axes{};
    bool has_rule = false;
  };

  std::vector<Member> members;
  bool adds = false;  ///< Whether the members cover each other, and are summed.
};

/// A member that gives all of itself, in the order of the parts that `rule`, if not null, asks for.
[[nodiscard]] Assembly::Member member_of(Relayout relayout, const Rule* rule);

/// The arrays that `group` makes of `members`, each with a plain copy for its plan. Without an edit, it has one
/// member. `attributes` are those of each. Throws if their shapes, types or attributes do not fit.
[[nodiscard]] std::vector<Relayout> assemble(const Group& group, std::vector<Assembly::Member> members,
                                             const std::vector<Attributes>& attributes);

}  // namespace restride::files
