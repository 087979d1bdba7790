#pragma once

#include <span>
#include <string>
#include <unordered_set>

#include "files/plan/picking.hpp"

// What the names of dimensions ask of a plan. An element never parts from its coordinates.
namespace restride::files {

/// Whether a pattern may take `array` for its rank alone. The last axis of bounds and of text is no dimension of the
/// data.
[[nodiscard]] inline bool fits_by_rank(const ArrayInfo& array) {
  return array.role != Role::bounds && array.role != Role::text;
}

/// For arrays that one list of letters took for their rank alone. Throws `mismatch`, about `subject`, if a letter would
/// stand for different dimensions.
void check_same_dimensions(const Contents& contents, std::span<const std::size_t> arrays, const std::string& subject,
                           const std::string& way_out);

/// Gives the output the names of the dimensions that it keeps.
void name_dimensions(ArrayPlan& plan);

/// The shared dimensions that a rule flips in any array, and that every array on them must therefore flip.
class FlippedDimensions {
 public:
  /// Throws if the arrays disagree about the length of one.
  FlippedDimensions(const Contents& contents, std::span<const Pick> picks);

  /// Adds the flips that `relayout` lacks, and returns whether it has any. Throws if the array cannot take them.
  bool follow(Relayout& relayout, const Rule* rule) const;

 private:
  std::unordered_set<std::string> names_;
};

}  // namespace restride::files
