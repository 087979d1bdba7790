#pragma once

#include <map>
#include <string>
#include <vector>

#include "files/formats/hdf5/survey.hpp"
#include "files/model/writer.hpp"

// What it takes for a netCDF-4 file to be one still, with every value at its old coordinates.
namespace restride::files::hdf5 {

/// The length of each dimension. On one that can grow, that is the extent of its longest variable.
using Lengths = std::map<std::string, std::int64_t>;
[[nodiscard]] Lengths dimension_lengths(const Contents& contents);

/// Throws unless netCDF can hold what `plan` makes of the variable `dataset`.
void check_variable(hid_t dataset, const ArrayPlan& plan, const Stored& stored, const Lengths& lengths);

/// For a variable that is cast or normalised: the attributes that describe stored values, such as `_FillValue`, as
/// elements of the new type. One without bytes is to be left out. Throws if they cannot follow the values.
[[nodiscard]] std::map<std::string, std::vector<std::byte>> recast_attributes(hid_t dataset, const ArrayPlan& plan);

}  // namespace restride::files::hdf5
