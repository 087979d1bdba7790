#pragma once

#include <array>

#include "files/model/attributes.hpp"
#include "files/model/writer.hpp"

// What attributes and file formats say about an array's values and places, which must stay true of the output.
namespace restride::files {

/// For an array that is cast or normalised: the attributes that describe stored values, such as `_FillValue`, as
/// changes. With `marks_unwritten`, the fill value means "missing" though no attribute says so. Throws if they cannot
/// follow the values.
[[nodiscard]] Attributes recast_attributes(const Attributes& attributes, const ArrayPlan& plan, bool marks_unwritten);

/// Three rows, from the indices of three axes and a 1 to a place in the world.
using Affine = std::array<std::array<double, 4>, 3>;

/// The attribute `affine` has 16 numbers, row by row. This one names the dimensions of its first three columns.
inline constexpr const char* affine_dimensions = "affine_dimensions";

/// `affine` for the output of `plan`, which has `origins`. `axes` are the input's axis for each column, or -1, and
/// become the output's, in rising order.
[[nodiscard]] Affine follow_axes(const Affine& affine, std::array<int, 3>& axes, const ArrayPlan& plan);

/// The changes that keep the attribute `affine` true. Throws if its axes are split, merged or dropped.
[[nodiscard]] Attributes follow_affine(const Attributes& attributes, const ArrayPlan& plan);
[[nodiscard]] Attributes affine_attributes(const Affine& affine, const std::string& dimensions);
/// Empty unless the attributes have one. `axes` gets the axis of `array` for each column, or -1.
[[nodiscard]] std::optional<Affine> affine_in(const Attributes& attributes, const ArrayInfo& array,
                                              std::array<int, 3>& axes);

/// `attributes`, with netCDF's default as their `_FillValue` if that marks values of the input of `plan` as missing.
/// With `searches`, the elements are read to see whether any has it.
[[nodiscard]] Attributes with_default_mark(Attributes attributes, Reader& source, const ArrayPlan& plan, bool searches);

}  // namespace restride::files
