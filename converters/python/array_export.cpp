#include <bit>

#include "export.hpp"
#include "files/model/numpy_kind.hpp"
#include "layout/message.hpp"

namespace restride::python {
namespace {

using namespace nb::literals;
using files::numpy_kind;

/// The struct module's code, or null.
const char* buffer_format(DType dtype) {
  const int width = std::countr_zero(static_cast<std::uint64_t>(dtype.size()));
  switch (numpy_kind(dtype)) {
    case 'b':
      return "?";
    case 'i':
      return std::array{"b", "h", "i", sizeof(long) == 8 ? "l" : "q"}.at(width);
    case 'u':
      return std::array{"B", "H", "I", sizeof(long) == 8 ? "L" : "Q"}.at(width);
    case 'f':
      return std::array{"e", "f", "d"}.at(width - 1);
    case 'c':
      return dtype.size() == 8 ? "Zf" : "Zd";
    default:
      return nullptr;
  }
}

nb::dict interface_of(const Array& array) {
  const TensorView view = array.exported();
  const DType dtype = array.dtype();
  const char order = (std::endian::native == std::endian::little) != array.swapped.has_value() ? '<' : '>';
  nb::dict interface;
  interface["version"] = 3;
  interface["shape"] = tuple_of(view.layout().extents());
  interface["strides"] = tuple_of(view.layout().strides(), dtype.size());
  interface["typestr"] = concat(dtype.size() == 1 ? '|' : order, numpy_kind(dtype), dtype.size()).c_str();
  interface["data"] = nb::make_tuple(reinterpret_cast<std::uintptr_t>(view.data()), !view.writable());
  return interface;
}

struct BufferShape {
  std::array<Py_ssize_t, max_rank> extents{};
  std::array<Py_ssize_t, max_rank> strides{};
};

void check_buffer_request(const TensorView& view, int flags) {
  const auto asks = [flags](int flag) { return (flags & flag) == flag; };
  const Layout& layout = view.layout();
  const bool row_major = layout.is_dense(Order(layout.axes()));
  const bool column_major = layout.is_dense(Order(layout.axes().reversed()));
  const char* problem = nullptr;
  if (!view.device().is_host()) {
    problem = "it is on a GPU; use to(..., device=\"cpu\") first";
  } else if (buffer_format(view.dtype()) == nullptr) {
    problem = "buffers have no such element type; use numpy.asarray";
  } else if (asks(PyBUF_WRITABLE) && !view.writable()) {
    problem = "it is read-only";
  } else if (((!asks(PyBUF_STRIDES) || asks(PyBUF_C_CONTIGUOUS)) && !row_major) ||
             (asks(PyBUF_F_CONTIGUOUS) && !column_major) ||
             (asks(PyBUF_ANY_CONTIGUOUS) && !row_major && !column_major)) {
    problem = "it is not contiguous in the order asked for; use `to` first";
  }
  if (problem != nullptr) {
    fail(ErrorCode::unsupported, "cannot give ", view, " as a buffer: ", problem);
  }
}

}  // namespace

nb::tuple tuple_of(std::span<const std::int64_t> values, std::int64_t factor) {
  nb::list list;
  for (const std::int64_t value : values) {
    list.append(value * factor);
  }
  return nb::tuple(list);
}

nb::dict cuda_array_interface(const Array& array) {
  const Device gpu = array.view.device();
  if (gpu.is_host() || numpy_kind(array.view.dtype()) == 'V') {
    throw nb::attribute_error("only GPU tensors of NumPy's own types have __cuda_array_interface__");
  }
  Storage& storage = *array.storage;
  storage.leave_on(storage.native_stream(gpu), gpu);
  nb::dict interface = interface_of(array);
  // PyTorch aborts on a negative stride, but first refuses this flag. The libraries that take such strides ignore it.
  if (array.view.layout().min_offset() < 0 && imported_module("torch")) {
    interface["data"] = nb::make_tuple(reinterpret_cast<std::uintptr_t>(array.view.data()), true);
  }
  if (array.view.layout().size() == 0) {
    interface["data"] = nb::make_tuple(0, !array.view.writable());
  }
  interface["stream"] = stream_number(storage.last.stream);
  return interface;
}

nb::object numpy_array(const Array& array, nb::handle dtype, nb::handle copy) {
  const TensorView view = array.exported();
  if (!view.device().is_host()) {
    fail(ErrorCode::unsupported, "NumPy cannot read ", view, "; use to(..., device=\"cpu\") first");
  }
  array.finish_upload();
  const nb::module_ numpy = nb::module_::import_("numpy");
  const nb::object holder = nb::module_::import_("types").attr("SimpleNamespace")(
      "__array_interface__"_a = interface_of(array), "tensor"_a = Array(array));
  nb::object result = numpy.attr("asarray")(holder);
  if (numpy_kind(view.dtype()) == 'V' && view.dtype().kind() != TypeKind::opaque) {
    result = result.attr("view")(nb::module_::import_("ml_dtypes").attr(view.dtype().to_string().c_str()));
  }
  return copy.is_none() ? numpy.attr("asarray")(result, dtype) : numpy.attr("array")(result, dtype, "copy"_a = copy);
}

int get_buffer(PyObject* self, Py_buffer* buffer, int flags) noexcept {
  buffer->obj = nullptr;
  try {
    const Array& array = *nb::cast<const Array*>(nb::handle(self));
    const TensorView view = array.exported();
    check_buffer_request(view, flags);
    array.finish_upload();
    auto* shape = new BufferShape;
    for (int axis = 0; axis < view.layout().rank(); ++axis) {
      shape->extents[axis] = view.layout().extents()[axis];
      shape->strides[axis] = view.layout().strides()[axis] * view.dtype().size();
    }
    const bool shaped = (flags & PyBUF_ND) != 0;
    *buffer = {.buf = const_cast<void*>(view.data()),
               .obj = Py_NewRef(self),
               .len = view.bytes(),
               .itemsize = view.dtype().size(),
               .readonly = view.writable() ? 0 : 1,
               .ndim = shaped ? view.layout().rank() : 1,
               .format = (flags & PyBUF_FORMAT) != 0 ? const_cast<char*>(buffer_format(view.dtype())) : nullptr,
               .shape = shaped ? shape->extents.data() : nullptr,
               .strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? shape->strides.data() : nullptr,
               .suboffsets = nullptr,
               .internal = shape};
    return 0;
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_BufferError, error.what());
    return -1;
  }
}

void release_buffer(PyObject* /*self*/, Py_buffer* buffer) noexcept {
  delete static_cast<BufferShape*>(buffer->internal);
}

}  // namespace restride::python
