#pragma once

#include <string>
#include <vector>

#include "files/model/file_format.hpp"
#include "files/plan/picking.hpp"

namespace restride::files {

/// What is done to an array, beyond what its writer is told.
struct Treatment {
  Move move;
  /// Whether the selection picked it. Any other is only carried over.
  bool picked = false;
  /// As in `Relayout`.
  std::string input_axes{};
  std::string output_axes{};
  std::int64_t scratch_bytes = 0;  ///< As in `Route`, once that is known.
  bool has_rule = false;           ///< Whether the user named its axes, in a rule or otherwise.
};

/// The arrays of an output. The first two lists run in step.
struct FilePlan {
  std::vector<ArrayPlan> arrays;
  std::vector<Treatment> treatments;
  std::vector<std::string> warnings;
  /// What the input has and the output will not: one noun phrase each.
  std::vector<std::string> losses;
  std::vector<ArrayInfo> dropped;
};

/// Throws if a glob, a rule or the layout request fits no array, or if `output` cannot hold those that are picked.
/// Unless `output` is of the input's family, arrays that it cannot hold and that are not selected are left out, as a
/// loss, and the plan is for an `UnfoldedReader`.
/// It asks `source` only for its headers, unless it has to search an array for netCDF's default fill value.
[[nodiscard]] FilePlan plan_file(Reader& source, Selection selection, const FileFormat& output,
                                 bool same_family = false);

}  // namespace restride::files
