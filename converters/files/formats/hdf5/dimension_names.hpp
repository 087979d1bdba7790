#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "files/formats/hdf5/survey.hpp"

namespace restride::files::hdf5 {

/// Names the axes of a file's datasets, from their labels and dimension scales, and tells whether it is netCDF-4.
/// There, each scale is a dimension that the variables share.
class DimensionNames {
 public:
  /// For a netCDF-4 file that is too old to say so itself, but has the usual name.
  void expect_netcdf() noexcept { is_netcdf_ = true; }
  /// `attributes` are the names of those that the object has.
  void note_root(hid_t root, const std::vector<std::string>& attributes);
  void note_dataset(hid_t dataset, std::size_t array, std::size_t rank, const std::vector<std::string>& attributes);

  /// Sets the dimensions and roles of the arrays, and removes those that are only a dimension. A netCDF variable gets
  /// the lengths of its dimensions.
  void apply(Survey& survey) const;

 private:
  struct Notes {
    bool is_scale = false;
    bool is_bare = false;  ///< A dimension without a variable.
    std::optional<std::int64_t> number{};
    // Each has an entry for each axis, or none.
    std::vector<std::vector<Address>> scales{};
    std::vector<std::int64_t> numbers{};
    std::vector<std::string> labels{};
    /// Other variables, parted by spaces.
    std::string coordinates{};
    std::string bounds{};
  };

  void name_axes(Survey& survey) const;
  void tie_scales(Survey& survey) const;
  void give_roles(std::vector<ArrayInfo>& arrays) const;

  std::map<std::size_t, Notes> notes_;
  std::string root_coordinates_;
  bool is_netcdf_ = false;
};

}  // namespace restride::files::hdf5
