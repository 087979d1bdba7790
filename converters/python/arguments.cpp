#include "arguments.hpp"

#include <nanobind/stl/array.h>

#include <utility>

#include "layout/message.hpp"
#include "streams.hpp"

namespace restride::python {
namespace {

[[noreturn]] void refuse(std::string_view name, nb::handle value, std::string_view wanted) {
  throw nb::type_error(concat(name, " is ", nb::repr(value).c_str(), "; give ", wanted).c_str());
}

bool is_list(nb::handle value) {
  return PySequence_Check(value.ptr()) != 0 && !nb::isinstance<nb::str>(value) && !nb::isinstance<nb::bytes>(value);
}

double number(std::string_view name, nb::handle value) {
  const double result = PyFloat_AsDouble(value.ptr());
  if (result == -1 && PyErr_Occurred() != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) {
      throw nb::python_error();
    }
    PyErr_Clear();
    refuse(name, value, "a number");
  }
  return result;
}

/// Lists may be nested if only one level has several items, as in an array of shape (3, 1, 1) made for broadcasting.
void append_numbers(std::string_view name, nb::handle value, int depth, bool branched, std::vector<double>& numbers) {
  // An array of any library on any device hands over all its numbers in this one call.
  const bool is_array = !PyFloat_Check(value.ptr()) && !PyList_Check(value.ptr()) && !PyTuple_Check(value.ptr()) &&
                        nb::hasattr(value, "tolist");
  const nb::object plain = is_array ? value.attr("tolist")() : nb::borrow(value);
  if (!is_list(plain)) {
    numbers.push_back(number(depth == 0 ? std::string(name) : concat("a value of ", name), plain));
    return;
  }
  const std::size_t count = nb::len(plain);
  if (count == 0 || (count > 1 && branched) || depth == max_rank) {
    fail(ErrorCode::invalid_argument, name, count == 0 ? " is empty" : " runs along more than one axis",
         "; give one value per channel, or one for all");
  }
  for (const nb::handle item : plain) {
    append_numbers(name, item, depth + 1, branched || count > 1, numbers);
  }
}

std::vector<Pad> parse_pads(nb::handle pad) {
  constexpr std::string_view wanted =
      "a dict from axes to their new extents, or to counts before and after, such as {\"C\": 8, \"H\": (1, 2)}";
  if (!nb::hasattr(pad, "items")) {
    refuse("pad", pad, wanted);
  }
  std::vector<Pad> pads;
  for (const nb::handle item : pad.attr("items")()) {
    const nb::object axis = item[0];
    std::int64_t extent = 0;
    std::array<std::int64_t, 2> counts{};
    const bool is_extent = nb::try_cast(item[1], extent);
    if (!nb::isinstance<nb::str>(axis) || (!is_extent && !nb::try_cast(item[1], counts))) {
      refuse("pad", pad, wanted);
    }
    pads.push_back(
        {letter(nb::str(axis).c_str()), extent, counts[0], is_extent ? std::nullopt : std::optional(counts[1])});
  }
  return pads;
}

}  // namespace

char letter(std::string_view axis) {
  if (axis.size() != 1) {
    fail(ErrorCode::invalid_argument, "an axis is named by one letter, not by \"", axis, '"');
  }
  return axis[0];
}

DType parse_dtype(nb::handle dtype) {
  // Python's own types mean what they do in NumPy and PyTorch.
  for (const auto& [type, name] :
       {std::pair{&PyFloat_Type, "float64"}, {&PyLong_Type, "int64"}, {&PyComplex_Type, "complex128"}}) {
    if (dtype.ptr() == reinterpret_cast<PyObject*>(type)) {
      return DType(name);
    }
  }
  const nb::str text(dtype.is_type() ? nb::getattr(dtype, "__name__") : nb::borrow(dtype));
  const std::string_view name = text.c_str();
  return DType(name.substr(name.rfind('.') + 1));
}

Device parse_device(nb::handle device, BareCuda bare) {
  const nb::str name(device);
  if (PyIndex_Check(device.ptr()) != 0 && !PyBool_Check(device.ptr())) {
    return Device::parse(concat("cuda:", name.c_str()));
  }
  if (std::string_view(name.c_str()) != "cuda") {
    return Device::parse(name.c_str());
  }
  const Device current = current_gpu();
  static bool warned = false;
  if (bare == BareCuda::first && current.index != 0 && !std::exchange(warned, true) &&
      PyErr_WarnFormat(PyExc_UserWarning, 1,
                       "restride takes \"cuda\" for GPU 0, but GPU %d is current; write device=%d for that one",
                       current.index, current.index) != 0) {
    throw nb::python_error();
  }
  return bare == BareCuda::first ? Device::cuda() : current;
}

Transform parse_transform(nb::handle dtype, nb::handle scale, nb::handle mean, nb::handle std, bool inverse,
                          nb::handle pad, double fill) {
  Transform transform{.inverse = inverse, .fill = fill};
  if (!dtype.is_none()) {
    transform.dtype = parse_dtype(dtype);
  }
  if (!scale.is_none()) {
    transform.scale = number("scale", scale);
  }
  if (!mean.is_none()) {
    append_numbers("mean", mean, 0, false, transform.mean);
  }
  if (!std.is_none()) {
    append_numbers("std", std, 0, false, transform.std);
  }
  if (!pad.is_none()) {
    transform.pad = parse_pads(pad);
  }
  return transform;
}

}  // namespace restride::python
