#pragma once

#include <functional>

#include "files/formats/zarr/json.hpp"
#include "files/model/writer.hpp"

// OME-Zarr: a group's attributes name the axes and the scales of the arrays in it, which are the levels of one image.
namespace restride::files::zarr {

struct Level {
  std::string path;  ///< Within the group.
  std::vector<std::string> axes;
  /// `PhysicalSizeX` and the like, as OME-TIFF has them.
  Attributes sizes;
};

[[nodiscard]] std::vector<Level> levels_in(const Json& attributes);

/// Whether the name of an output asks for OME-Zarr.
[[nodiscard]] bool is_ome_path(const std::string& path);

/// The attributes of a group whose only level is `array`. Throws if that lacks the axes of an image.
[[nodiscard]] Json new_image(const ArrayInfo& array, const Attributes& attributes, int version,
                             std::vector<std::string>& warnings);

/// Whether the attribute of a group is one of OME-Zarr's.
[[nodiscard]] bool is_ome_key(const std::string& key);

/// Makes a group's attributes true of the output, in the form that goes with the Zarr version. `plan_of` gives the plan
/// of a level, or null. Returns warnings, and throws if the axes cannot follow.
std::vector<std::string> follow_levels(Json& attributes, int version,
                                       const std::function<const ArrayPlan*(const std::string&)>& plan_of);

}  // namespace restride::files::zarr
