#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "files/plan/chunking.hpp"
#include "files/plan/dimension_order.hpp"
#include "files/plan/edits.hpp"
#include "files/plan/packing.hpp"
#include "files/plan/relayout.hpp"
#include "restride/transform.hpp"

namespace restride::files {

/// Which arrays change, and how.
struct Selection {
  LayoutRequest layout{};
  /// Globs. If there are any, only arrays that match one are converted.
  std::vector<std::string> select{};
  /// An array takes the first rule that fits its name and rank, and otherwise `layout`.
  std::vector<Rule> rules{};
  /// For the arrays that `layout` or a rule takes. Without either, types, globs and records choose.
  Transform transform{};
  /// In the place of `layout`: names for the input's axes, and an order for its dimensions.
  DimensionOrder names{};
  DimensionOrder order{};
  PackRequest pack{};
  ChunkRequest chunks{};
  std::int64_t largest_chunk = INT64_MAX;
  /// False if the caller has no `select`, so that errors do not suggest it.
  bool offers_select = true;
  /// What to write instead of a format that holds one array, for errors: `.npz or .h5`.
  std::string extensions_for_many{};
  Edits edits{};

  /// Whether the output's arrays may be other than the input's, one for one and by name.
  [[nodiscard]] bool regroups() const {
    return !edits.is_empty() || std::ranges::any_of(rules, [](const Rule& rule) { return !rule.order.empty(); });
  }
};

/// `transform` is `copy` with the selection's transform, which `layout` and `rule` always have.
enum class Choice { carry, copy, transform, layout, rule };

/// Which of the user's words apply to one array.
struct Pick {
  Choice choice = Choice::carry;
  const Rule* rule = nullptr;
  bool selected = false;
  bool named = false;  ///< Whether its rule or `select` has its very name.
  /// What `rule` points to, if it stands for the order of the dimensions.
  std::shared_ptr<const Rule> own_rule{};
};

/// One for each array. Throws if a glob, a rule or the layout request fits no array.
[[nodiscard]] std::vector<Pick> pick_arrays(const Contents& contents, const Selection& selection,
                                            std::vector<std::string>& warnings);

}  // namespace restride::files
