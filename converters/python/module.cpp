#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arguments.hpp"
#include "bindings.hpp"
#include "docstrings.hpp"
#include "export.hpp"
#include "layout/message.hpp"
#include "restride/explain.hpp"
#include "restride/system.hpp"
#include "verbs.hpp"

namespace restride::python {
namespace {

using namespace nb::literals;
using Text = std::string_view;
using Bound = std::optional<std::int64_t>;
using Extents = std::vector<std::int64_t>;

PyObject* exception_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::out_of_range:
      return PyExc_IndexError;
    case ErrorCode::overflow:
      return PyExc_OverflowError;
    case ErrorCode::unsupported:
      return PyExc_TypeError;
    case ErrorCode::out_of_memory:
      return PyExc_MemoryError;
    case ErrorCode::no_device:
    case ErrorCode::device:
      return PyExc_RuntimeError;
    case ErrorCode::io:
      return PyExc_OSError;
    default:
      return PyExc_ValueError;
  }
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A message may quote one byte of a longer character.
    const std::string text = error.what();
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
    PyErr_SetObject(exception_for(error.code()), message.ptr());
  }
}

ToOptions options_for(std::optional<bool> copy, nb::handle device, int threads, Transform transform) {
  ToOptions options{.context = {.threads = threads}, .transform = std::move(transform)};
  if (copy) {
    options.copy = *copy ? CopyPolicy::always : CopyPolicy::never;
  }
  if (!device.is_none()) {
    options.device = parse_device(device);
  }
  return options;
}

void bind_properties(nb::class_<Array>& tensor) {
  tensor.def_prop_ro(
            "axes", [](const Array& a) { return a.view.layout().axes().letters(); }, doc::axes)
      .def_prop_ro(
          "order", [](const Array& a) { return a.view.layout().memory_order().to_string(); }, doc::order)
      .def_prop_ro(
          "shape", [](const Array& a) { return tuple_of(a.view.layout().extents()); }, doc::shape)
      .def_prop_ro(
          "strides", [](const Array& a) { return tuple_of(a.view.layout().strides()); }, doc::strides)
      .def_prop_ro(
          "block",
          [](const Array& a) {
            const Block block = a.view.layout().block();
            return block ? nb::object(nb::make_tuple(nb::str(&block.axis, 1), block.size)) : nb::none();
          },
          doc::block)
      .def_prop_ro(
          "ndim", [](const Array& a) { return a.view.layout().rank(); }, doc::ndim)
      .def_prop_ro(
          "size", [](const Array& a) { return a.view.layout().size(); }, doc::size)
      .def_prop_ro(
          "nbytes", [](const Array& a) { return a.view.bytes(); }, doc::nbytes)
      .def_prop_ro(
          "dtype", [](const Array& a) { return a.dtype().to_string(); }, doc::dtype)
      .def_prop_ro(
          "device", [](const Array& a) { return a.located().view.device().to_string(); }, doc::device)
      .def_prop_ro(
          "writable", [](const Array& a) { return a.view.writable(); }, doc::writable)
      .def(
          "data_ptr", [](const Array& a) { return reinterpret_cast<std::uintptr_t>(a.view.data()); }, doc::data_ptr)
      .def(
          "is_dense",
          [](const Array& a, Text format) {
            return a.view.layout().is_dense(Format::parse(format, a.view.layout().axes()).order());
          },
          "format"_a, doc::is_dense)
      .def("__repr__", [](const Array& a) {
        Transform reading;
        return concat("<restride.Tensor ", a.located().source_for(reading), a.swapped ? ", byte-swapped" : "",
                      a.view.writable() ? ">" : ", read-only>");
      });
}

void bind_views(nb::class_<Array>& tensor) {
  tensor.def(
            "view", [](const Array& a, Text axes) { return a.with(a.view.view(axes)); }, "axes"_a, doc::view)
      .def(
          "rename", [](const Array& a, Text axes) { return a.with(a.view.rename(axes)); }, "axes"_a, doc::rename)
      .def(
          "slice",
          [](const Array& a, Text axis, Bound start, Bound stop, std::int64_t step) {
            return a.with(a.view.slice(letter(axis), {start, stop, step}));
          },
          "axis"_a, "start"_a = nb::none(), "stop"_a = nb::none(), "step"_a = 1, doc::slice)
      .def(
          "flip", [](const Array& a, Text axis) { return a.with(a.view.flip(letter(axis))); }, "axis"_a, doc::flip)
      .def(
          "split",
          [](const Array& a, Text axis, Text parts, const Extents& extents) {
            return a.with(a.view.split(letter(axis), parts, extents));
          },
          "axis"_a, "parts"_a, "extents"_a, doc::split)
      .def(
          "merge", [](const Array& a, Text parts, Text axis) { return a.with(a.view.merge(parts, letter(axis))); },
          "parts"_a, "axis"_a, doc::merge)
      .def(
          "broadcast",
          [](const Array& a, Text axis, std::int64_t extent) { return a.with(a.view.broadcast(letter(axis), extent)); },
          "axis"_a, "extent"_a, doc::broadcast)
      .def(
          "add_axis",
          [](const Array& a, Text axis, int position) { return a.with(a.view.add_axis(letter(axis), position)); },
          "axis"_a, "position"_a = 0, doc::add_axis)
      .def(
          "drop_axis", [](const Array& a, Text axis) { return a.with(a.view.drop_axis(letter(axis))); }, "axis"_a,
          doc::drop_axis)
      .def(
          "storage", [](const Array& a) { return a.with(a.view.storage()); }, doc::storage)
      .def(
          "as_blocked",
          [](const Array& a, Text axis, Bound extent) { return a.with(as_blocked(a.view, letter(axis), extent)); },
          "axis"_a, "extent"_a = nb::none(), doc::as_blocked)
      .def("as_read_only", [](const Array& a) { return a.with(a.view.as_read_only()); }, doc::as_read_only);
}

/// Binds a call whose last keywords are those of `parse_transform`.
template <class Scope, class Call, class... Extra>
void def_with_transform(Scope& scope, const char* name, Call call, const char* doc, const Extra&... arguments) {
  scope.def(name, call, arguments..., "dtype"_a = nb::none(), "scale"_a = nb::none(), "mean"_a = nb::none(),
            "std"_a = nb::none(), "inverse"_a = false, "pad"_a = nb::none(), "fill"_a = 0.0, doc);
}

/// nanobind has a slower path for calls of more than eight parameters, so a method with the transform's keywords is put
/// behind a switch: a call with one argument and no keywords goes to `plain` instead. `Plain` makes each its own.
template <class Plain>
void add_shortcut(nb::class_<Array>& tensor, const char* name, Plain plain) {
  static const nb::handle full = nb::getattr(tensor, name).release();
  static const nb::handle quick = nb::cpp_function(plain, nb::name(name)).release();
  static const std::string doc = nb::str(full.attr("__doc__")).c_str();
  static const std::string signature = doc.substr(0, doc.find('\n'));
  PyObject* (*const call)(PyObject*, PyObject* const*, Py_ssize_t, PyObject*) =
      [](PyObject* self, PyObject* const* given, Py_ssize_t count, PyObject* keywords) noexcept -> PyObject* {
    std::array<PyObject*, 16> arguments{self};
    const Py_ssize_t total = count + (keywords == nullptr ? 0 : PyTuple_GET_SIZE(keywords));
    if (total >= std::ssize(arguments)) {
      return PyErr_Format(PyExc_TypeError, "too many arguments; the call is %s", signature.c_str());
    }
    std::copy_n(given, total, arguments.begin() + 1);
    return PyObject_Vectorcall((count == 1 && total == 1 ? quick : full).ptr(), arguments.data(), count + 1, keywords);
  };
  static PyMethodDef method{name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
                            METH_FASTCALL | METH_KEYWORDS, doc.c_str()};
  tensor.attr(name) = nb::steal(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(tensor.ptr()), &method));
}

/// The first argument of `to`, where PyTorch's users are apt to name a device.
Format result_format(const Array& a, Text format) {
  const Axes& axes = a.view.layout().axes();
  if ((format == "cpu" || format.starts_with("cuda")) && !axes.contains('U')) {
    fail(ErrorCode::invalid_argument, "to: \"", format, "\" is a device, not a format; write to(\"", axes,
         "\", device=\"", format, "\")");
  }
  return Format::parse(format, axes);
}

void bind_verbs(nb::class_<Array>& tensor) {
  def_with_transform(
      tensor, "to",
      [](const Array& a, Text format, std::optional<bool> copy, nb::handle device, nb::handle stream, int threads,
         nb::handle dtype, nb::handle scale, nb::handle mean, nb::handle std, bool inverse, nb::handle pad,
         double fill) {
        return to(a.located(), result_format(a, format),
                  options_for(copy, device, threads, parse_transform(dtype, scale, mean, std, inverse, pad, fill)),
                  stream);
      },
      doc::to, "format"_a, nb::kw_only(), "copy"_a = nb::none(), "device"_a = nb::none(), "stream"_a = nb::none(),
      "threads"_a = 0);
  def_with_transform(
      tensor, "copy_to",
      [](const Array& a, const Array& destination, nb::handle stream, int threads, nb::handle dtype, nb::handle scale,
         nb::handle mean, nb::handle std, bool inverse, nb::handle pad, double fill) {
        copy_to(a, destination, stream, threads, parse_transform(dtype, scale, mean, std, inverse, pad, fill));
      },
      doc::copy_to, "destination"_a, nb::kw_only(), "stream"_a = nb::none(), "threads"_a = 0);
  add_shortcut(tensor, "to",
               [](const Array& a, Text format) { return to(a.located(), result_format(a, format), {}, nb::none()); });
  add_shortcut(tensor, "copy_to",
               [](const Array& a, const Array& destination) { copy_to(a, destination, nb::none(), 0); });
  tensor.def(
            "synchronize", [](const Array& a) { a.storage->detach(); }, doc::synchronize)
      .def("__dlpack__", dlpack, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device)
      .def("__array__", numpy_array, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def_prop_ro("__cuda_array_interface__", cuda_array_interface);
}

void bind_functions(nb::module_& module) {
  module.def("wrap", wrap_array, "array"_a, "axes"_a, nb::kw_only(), "stream"_a = nb::none(), "extent"_a = nb::none(),
             doc::wrap);
  module.def(
      "empty",
      [](Text format, const Extents& shape, nb::handle dtype, nb::handle device, nb::handle stream) {
        return empty(Format(format), shape, parse_dtype(dtype), parse_device(device), stream);
      },
      "format"_a, "shape"_a, "dtype"_a, nb::kw_only(), "device"_a = "cpu", "stream"_a = nb::none(), doc::empty);
  module.def(
      "trim_memory",
      [](nb::handle device) {
        const Device gpu = parse_device(device, BareCuda::current);
        const WithoutGil released;
        trim_memory(gpu);
      },
      "device"_a = "cuda", doc::trim_memory);
  module.def(
      "shares_memory", [](const Array& a, const Array& b) { return shares_memory(a.view, b.view); }, "a"_a, "b"_a,
      doc::shares_memory);
  def_with_transform(
      module, "explain",
      [](const Array& source, Text format, std::optional<bool> copy, nb::handle device, nb::handle dtype,
         nb::handle scale, nb::handle mean, nb::handle std, bool inverse, nb::handle pad, double fill) {
        ToOptions options = options_for(copy, device, 0, parse_transform(dtype, scale, mean, std, inverse, pad, fill));
        return explain(source.located().source_for(options.transform), format, options);
      },
      doc::explain_to, "source"_a, "target"_a, nb::kw_only(), "copy"_a = nb::none(), "device"_a = nb::none());
  def_with_transform(
      module, "explain",
      [](const Array& source, const Array& target, nb::handle dtype, nb::handle scale, nb::handle mean, nb::handle std,
         bool inverse, nb::handle pad, double fill) {
        Transform transform = parse_transform(dtype, scale, mean, std, inverse, pad, fill);
        return explain(source.located().source_for(transform), target.located().view, transform);
      },
      doc::explain_copy, "source"_a, "target"_a, nb::kw_only());
}

void bind(nb::module_& module) {
  // What is still alive at exit is left to the system on purpose.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  watch_interpreter();
  module.attr("__version__") = version();
  module.attr("VERSIONED_DLPACK") = RESTRIDE_DLPACK_VERSIONED != 0;

  static const std::array<PyType_Slot, 3> slots{{{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
                                                 {Py_bf_releasebuffer, reinterpret_cast<void*>(release_buffer)},
                                                 {0, nullptr}}};
  nb::class_<Array> tensor(module, "Tensor", nb::type_slots(slots.data()), nb::is_final(), doc::tensor);
  bind_properties(tensor);
  bind_views(tensor);
  bind_verbs(tensor);
  bind_container(tensor);
  nb::class_<Explanation>(module, "Explanation", nb::is_final(), doc::explanation)
      .def_prop_ro("copies", &Explanation::copies, doc::copies)
      .def_ro("reason", &Explanation::reason, doc::reason)
      .def_ro("kernel", &Explanation::kernel, doc::kernel)
      .def("__repr__", &Explanation::to_string);
  bind_functions(module);
  bind_one_line(module);
  bind_stack(module);
}

}  // namespace
}  // namespace restride::python

NB_MODULE(_core, module) { restride::python::bind(module); }  // NOLINT: the macro's names are Python's.
