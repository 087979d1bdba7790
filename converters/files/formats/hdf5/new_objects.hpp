#pragma once

#include <unordered_map>

#include "files/formats/hdf5/replica.hpp"

// The groups, datasets and dimensions of a file that is no replica of another.
namespace restride::files::hdf5 {

/// Whether the output is netCDF-4: by its name, or as the input shares its dimensions and has only netCDF's types.
[[nodiscard]] bool writes_netcdf(const WriteRequest& request);

/// Whether the elements are stored as strings of any length.
[[nodiscard]] bool stores_strings(const ElementType& element, bool is_netcdf);

/// Makes everything but the elements, and returns where those go, by `ArrayPlan::source`.
[[nodiscard]] std::unordered_map<std::size_t, Target> create_objects(hid_t file, const Storage& storage,
                                                                     const WriteRequest& request);

/// Has the object that `creation` is for keep its attributes, and as a group its members, in the order of their making.
void track_order(hid_t creation, bool is_group, bool of_attributes);

}  // namespace restride::files::hdf5
