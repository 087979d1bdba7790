#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "bindings.hpp"
#include "layout/message.hpp"
#include "verbs.hpp"

namespace restride::python {
namespace {

TensorView pick(const TensorView& view, char axis, nb::handle key) {
  const std::int64_t extent = view.layout().extent(axis);
  if (PySlice_Check(key.ptr())) {
    const auto [start, stop, step, count] = nb::borrow<nb::slice>(key).compute(extent);
    return view.slice(axis, count == 0
                                ? Slice{0, 0}
                                : Slice{start, stop < 0 ? std::nullopt : std::optional<std::int64_t>(stop), step});
  }
  if (PyIndex_Check(key.ptr()) == 0 || PyBool_Check(key.ptr())) {
    fail(ErrorCode::unsupported, "a Tensor takes integers, slices and ... as indices, not ", nb::repr(key).c_str());
  }
  const Py_ssize_t index = PyNumber_AsSsize_t(key.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) {
    throw nb::python_error();
  }
  if (index < -extent || index >= extent) {
    fail(ErrorCode::out_of_range, "the index ", nb::str(key).c_str(), " is outside axis ", axis, " of ", view);
  }
  const std::int64_t first = index < 0 ? index + extent : index;
  return view.slice(axis, {first, first + 1}).drop_axis(axis);
}

Array subscript(const Array& array, nb::handle key) {
  const nb::tuple keys = nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  const Axes& axes = array.view.layout().axes();
  int ellipses = 0;
  for (const nb::handle one : keys) {
    ellipses += one.is(Py_Ellipsis) ? 1 : 0;
  }
  const int spare = axes.rank() - (static_cast<int>(keys.size()) - ellipses);
  if (spare < 0 || ellipses > 1) {
    fail(ErrorCode::out_of_range, nb::repr(key).c_str(), " has too many indices for ", array.view);
  }
  TensorView view = array.view;
  int position = 0;
  for (const nb::handle one : keys) {
    if (one.is(Py_Ellipsis)) {
      position += spare;
    } else if (const char axis = axes[position++];
               !PySlice_Check(one.ptr()) || !one.equal(nb::slice(nb::none(), nb::none(), nb::none()))) {
      view = pick(view, axis, one);  // A blocked axis can be left whole, but not cut.
    }
  }
  return array.with(view);
}

/// The format, shape, type and device, and the elements dense in that format. Later releases must read it.
using State = std::tuple<std::string, std::vector<std::int64_t>, std::string, std::string, nb::bytes>;

State state_of(const Array& array) {
  const Layout& layout = array.view.layout();
  const Format format(layout.axes(), layout.memory_order());
  const Array dense = to(array, format, {.device = Device::cpu()}, nb::none());
  const Device device = array.view.device();
  return {format.to_string(),
          {layout.extents().begin(), layout.extents().end()},
          array.dtype().to_string(),
          (device.is_host() ? Device::cpu() : device).to_string(),
          nb::bytes(dense.view.data(), dense.view.bytes())};
}

void restore(Array* self, const State& state) {
  const auto& [text, shape, dtype, device, bytes] = state;
  const Format format(text);
  const Array dense = empty(format, shape, DType(dtype), Device::cpu(), nb::none());
  if (std::cmp_not_equal(bytes.size(), dense.view.bytes())) {
    fail(ErrorCode::invalid_argument, "the pickle of ", dense.view, " has ", bytes.size(), " bytes");
  }
  std::memcpy(dense.view.mutable_data(), bytes.data(), bytes.size());
  new (self) Array(to(dense, format, {.device = Device::parse(device)}, nb::none()));
}

}  // namespace

void bind_container(nb::class_<Array>& tensor) {
  tensor
      .def("__len__",
           [](const Array& array) {
             if (array.view.layout().rank() == 0) {
               fail(ErrorCode::unsupported, "a Tensor without axes has no length");
             }
             return array.view.layout().extents()[0];
           })
      .def("__bool__", [](const Array&) { return true; })  // Whatever its length, as before it had one.
      .def("__getitem__", subscript, nb::arg("key").none(),
           "A view, by integers, slices and `...` in the order of `axes`. An integer drops its axis.")
      .def("__getstate__", state_of)
      .def("__setstate__", restore);
}

}  // namespace restride::python
