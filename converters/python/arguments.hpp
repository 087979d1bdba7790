#pragma once

#include <string_view>

#include "interpreter.hpp"
#include "restride/axes.hpp"
#include "restride/device.hpp"
#include "restride/transform.hpp"

// Arguments that several calls share, as Python gives them.
namespace restride::python {

[[nodiscard]] char letter(std::string_view axis);

/// A name, a type such as `numpy.float32`, or anything that prints as one, such as `torch.float32`.
[[nodiscard]] DType parse_dtype(nb::handle dtype);

/// What "cuda" means without a number. The calls of release 0.1 keep to the first GPU, and warn once of another.
enum class BareCuda { first, current };

/// A name, a GPU's number, or anything that prints as a name, such as a `torch.device`.
[[nodiscard]] Device parse_device(nb::handle device, BareCuda bare = BareCuda::first);

/// The keywords of the same names, each of which may be None.
[[nodiscard]] Transform parse_transform(nb::handle dtype, nb::handle scale, nb::handle mean, nb::handle std,
                                        bool inverse, nb::handle pad, double fill = 0);

}  // namespace restride::python
