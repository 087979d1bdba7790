#pragma once

#include <string>
#include <vector>

#include "files/formats/hdf5/survey.hpp"
#include "files/model/writer.hpp"

// What it takes for a netCDF-4 file to be one still, with every value at its old coordinates.
namespace restride::files::hdf5 {

inline constexpr std::string_view bare_dimension = "This is a netCDF dimension but not a netCDF variable";
/// Starts the name of a variable that is called like a dimension, and is not its coordinate.
inline constexpr std::string_view namesake_prefix = "_nc4_non_coord_";

/// Throws unless netCDF can hold what `plan` makes of a variable.
void check_variable(const ArrayPlan& plan, const Stored& stored);

/// Whether netCDF has the type, or strings of any length for it.
[[nodiscard]] bool netcdf_has(const ElementType& element);

/// Gives a new variable's `_FillValue` its own type, and marks one of bool, which is stored as bytes, as xarray does.
void fit_variable(const ArrayPlan& plan, Attributes& attributes);

}  // namespace restride::files::hdf5
