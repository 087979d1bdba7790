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

/// Sets the `origins` of a plan that `rule`, if not null, has made.
void trace_axes(ArrayPlan& plan, const Rule* rule);

/// Gives the output the names of the dimensions that it keeps. With `letters`, those name the others.
void name_dimensions(ArrayPlan& plan, const std::string& letters);

/// `record`, of the input of `plan`, with its axes in the output's order. Empty if it has blocks.
[[nodiscard]] std::string permuted_record(const std::string& record, const ArrayPlan& plan);

/// For an output in which arrays share their dimensions. Throws if an array would part from the others on one.
void check_shared_dimensions(const Contents& contents, std::span<const ArrayPlan> plans);

/// For each array, a path for every axis, which lies in its group or further out, and stands for one length. Warns if a
/// name has to change for that.
[[nodiscard]] std::vector<std::vector<std::string>> settled_dimensions(std::span<const ArrayPlan> plans,
                                                                       std::vector<std::string>& warnings);

/// The dimensions that `order` or a rule flips in any array, and that every array on them must therefore flip.
class FlippedDimensions {
 public:
  /// A rule counts if the file shares its dimensions, or the output `will_share` them. Throws if the arrays disagree
  /// about the length of one.
  FlippedDimensions(const Contents& contents, std::span<const Pick> picks, const DimensionOrder& order,
                    bool will_share);

  /// Adds the flips that `relayout` lacks, and returns whether it has any. Throws if the array cannot take them.
  bool follow(Relayout& relayout, const Rule* rule) const;

 private:
  std::unordered_set<std::string> names_;
};

/// An array's name as a path among groups, which slashes make. No member is called `.`, and none lacks a name.
[[nodiscard]] std::string path_for(std::string_view name);

}  // namespace restride::files
