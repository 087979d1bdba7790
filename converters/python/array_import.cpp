#include <dlfcn.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "import.hpp"
#include "layout/message.hpp"

namespace restride::python {
namespace {

constexpr char foreign_order = std::endian::native == std::endian::little ? '>' : '<';

/// The types of ml_dtypes that restride has too. Its others are opaque.
constexpr std::array<std::string_view, 7> ml_dtypes{
    "bfloat16", "complex32", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"};

/// An array as the protocols before DLPack describe it.
struct Description {
  void* data = nullptr;
  bool read_only = false;
  char byte_order = '=';
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> byte_strides;  ///< Empty if it is row-major.
};

Array array_of(const Description& array, DType dtype, const Axes& axes, Device device,
               std::shared_ptr<Storage> storage) {
  const bool swapped = array.byte_order == foreign_order && dtype.size() > 1;
  if (swapped && (dtype.kind() == TypeKind::opaque || !device.is_host())) {
    fail(ErrorCode::unsupported,
         "wrap: the array is not in this machine's byte order, and only numbers in host memory can be swapped; convert "
         "it first");
  }
  if (std::ssize(array.shape) != axes.rank()) {
    fail(ErrorCode::mismatch, "wrap: \"", axes, "\" names ", axes.rank(), " axes, but the array's shape is ",
         array.shape, "; give one letter for each axis");
  }
  Layout layout(Format(axes, Order(axes)), array.shape);
  if (!array.byte_strides.empty() && layout.size() > 0) {
    std::vector<std::int64_t> strides = array.byte_strides;
    for (std::size_t axis = 0; axis < std::min(strides.size(), array.shape.size()); ++axis) {
      if (strides[axis] % dtype.size() != 0 && array.shape[axis] > 1) {
        fail(ErrorCode::invalid_argument, "wrap: the strides, ", array.byte_strides,
             " bytes, are not whole elements of ", dtype, "; copy the array first");
      }
      strides[axis] /= dtype.size();
    }
    layout = Layout(axes, array.shape, strides);
  }
  const TensorView view(array.data, swapped ? DType::opaque(dtype.size()) : dtype, layout, device);
  return {array.read_only ? view.as_read_only() : view, std::move(storage),
          swapped ? std::optional(dtype) : std::nullopt};
}

/// `kind` is one of NumPy's letters. Whatever is not a number that restride knows is opaque.
DType element_type(char kind, std::int64_t size) {
  if (kind == 'O') {
    fail(ErrorCode::unsupported, "wrap: the array holds Python objects, which cannot be moved as bytes");
  }
  if (kind == 'b') {
    return {TypeKind::boolean, size};
  }
  if (kind == 'i' || kind == 'u') {
    return {kind == 'i' ? TypeKind::signed_integer : TypeKind::unsigned_integer, size};
  }
  if (kind == 'f' && size >= 2 && size <= 8) {
    return {TypeKind::floating, size};
  }
  return kind == 'c' && (size == 8 || size == 16) ? DType(TypeKind::complex, size) : DType::opaque(size);
}

DType interface_type(nb::handle object, const std::string& text) {
  // The type string cannot name the types of ml_dtypes, nor tell what a record holds.
  const nb::object dtype = nb::getattr(object, "dtype", nb::none());
  if (nb::getattr(dtype, "hasobject", nb::none()).is(Py_True)) {
    return element_type('O', 0);
  }
  const std::int64_t count = text.size() > 2 ? std::strtoll(text.c_str() + 2, nullptr, 10) : 0;
  if (count <= 0) {
    fail(ErrorCode::unsupported, "wrap: the array's type string is \"", text, "\"; use an array of numbers");
  }
  const DType plain = element_type(text[1], text[1] == 'U' ? 4 * count : count);
  const nb::str name(nb::getattr(dtype, "name", nb::none()));
  return std::ranges::find(ml_dtypes, name.c_str()) != ml_dtypes.end() ? DType(name.c_str()) : plain;
}

/// The CUDA array interface does not say which GPU it means. The driver knows, and the producer has loaded it.
Device device_of(void* data) {
  using GetAttribute = int (*)(void* value, int attribute, std::uintptr_t pointer);
  constexpr int device_ordinal = 9;  // CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  int index = -1;
  if (driver != nullptr) {
    const auto get = reinterpret_cast<GetAttribute>(dlsym(driver, "cuPointerGetAttribute"));
    if (get == nullptr || get(&index, device_ordinal, reinterpret_cast<std::uintptr_t>(data)) != 0) {
      index = -1;
    }
    dlclose(driver);
  }
  if (index < 0) {
    fail(ErrorCode::invalid_argument, "wrap: the address in __cuda_array_interface__ is not memory that CUDA knows");
  }
  return Device::cuda(index);
}

std::shared_ptr<void> reference_to(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) { Py_DECREF(held); }};
}

nb::object entry(nb::handle interface, const char* key) { return interface.attr("get")(key); }

/// It holds the export, so that a bytearray cannot be resized, nor an mmap closed, under the tensor.
nb::object memory_view(nb::handle object) {
  nb::object memory = nb::steal(PyMemoryView_FromObject(object.ptr()));
  if (!memory) {
    throw nb::python_error();
  }
  return memory;
}

/// For an interface whose data is a buffer, as Pillow's is.
Array import_within(nb::handle exporter, std::int64_t offset, Description array, DType dtype, const Axes& axes) {
  const nb::object memory = memory_view(exporter);
  const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(memory.ptr());
  const bool starts_inside = PyBuffer_IsContiguous(&buffer, 'A') != 0 && offset >= 0 && offset <= buffer.len;
  array.data = static_cast<char*>(buffer.buf) + (starts_inside ? offset : 0);
  array.read_only = buffer.readonly != 0;
  Array result = array_of(array, dtype, axes, Device::cpu(), Storage::make(reference_to(memory)));
  const Layout& layout = result.view.layout();
  if (!starts_inside || -layout.min_offset() > offset / dtype.size() ||
      (layout.size() > 0 && layout.max_offset() >= (buffer.len - offset) / dtype.size())) {
    fail(ErrorCode::invalid_argument, "wrap: the array interface describes ", layout, " at offset ", offset,
         ", which is not within its ", buffer.len, " bytes");
  }
  return result;
}

Array import_interface(nb::handle object, nb::handle interface, const Axes& axes, Device device,
                       const Library& library) {
  Description array;
  std::uintptr_t address = 0;
  std::string type;
  const nb::object data = entry(interface, "data");
  const nb::object strides = entry(interface, "strides");
  const nb::handle exporter = data.is_none() ? object : nb::handle(data);
  const bool in_buffer = device.is_host() && PyObject_CheckBuffer(exporter.ptr()) != 0;
  if ((!in_buffer && (!nb::isinstance<nb::tuple>(data) || !nb::try_cast(data[0], address))) ||
      !nb::try_cast(entry(interface, "shape"), array.shape) || !nb::try_cast(entry(interface, "typestr"), type) ||
      (!strides.is_none() && !nb::try_cast(strides, array.byte_strides)) || !entry(interface, "mask").is_none()) {
    fail(ErrorCode::unsupported, "wrap: the array interface of a ", nb::inst_name(object).c_str(),
         " needs an address, a shape, a type string and no mask; make it a plain array first, as with numpy.asarray");
  }
  const DType dtype = interface_type(object, type);
  array.byte_order = type[0];
  if (in_buffer) {
    return import_within(exporter, nb::cast<std::int64_t>(interface.attr("get")("offset", 0)), array, dtype, axes);
  }
  array.data = reinterpret_cast<void*>(address);
  // A NumPy scalar describes a temporary array, which only this entry of the interface keeps alive.
  const nb::object temporary = entry(interface, "__ref");
  array.read_only = static_cast<bool>(nb::bool_(data[1])) || !temporary.is_none();
  if (!device.is_host() && address != 0) {
    device = device_of(array.data);
  }
  Array result =
      array_of(array, dtype, axes, device, Storage::make(reference_to(nb::make_tuple(object, temporary)), library));
  // The producer keeps this stream alive for as long as the array.
  if (const nb::object stream = entry(interface, "stream"); !stream.is_none()) {
    result.storage->home = result.storage->last = {parse_stream(stream).stream};
  }
  return result;
}

DType buffer_type(const Py_buffer& buffer, char& byte_order) {
  std::string_view format = buffer.format != nullptr ? buffer.format : "B";
  if (format.find_first_of("@=<>!") == 0) {
    byte_order = format[0] == '!' ? '>' : format[0];
    format.remove_prefix(1);
  }
  const auto is_one_of = [&](std::string_view codes) {
    return format.size() == 1 && codes.find(format[0]) != std::string_view::npos;
  };
  char kind = 'V';
  if (is_one_of("bhilqn")) {
    kind = 'i';
  } else if (is_one_of("BHILQNc")) {
    kind = 'u';
  } else if (is_one_of("efd")) {
    kind = 'f';
  } else if (format == "Zf" || format == "Zd" || is_one_of("FD")) {
    kind = 'c';
  } else if (format == "?") {
    kind = 'b';
  }
  bool in_field_name = false;
  for (const char code : format) {
    in_field_name ^= code == ':';
    kind = code == 'O' && !in_field_name ? 'O' : kind;
  }
  return element_type(kind, buffer.itemsize);
}

Array import_buffer(nb::handle object, const Axes& axes, const Library& library) {
  const nb::object memory = memory_view(object);
  const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(memory.ptr());
  if (buffer.suboffsets != nullptr) {
    fail(ErrorCode::unsupported, "wrap: the buffer is an array of pointers to rows; copy it first");
  }
  Description array{buffer.buf,
                    buffer.readonly != 0,
                    '=',
                    {buffer.shape, buffer.shape + buffer.ndim},
                    {buffer.strides, buffer.strides + buffer.ndim}};
  const DType dtype = buffer_type(buffer, array.byte_order);
  return array_of(array, dtype, axes, Device::cpu(), Storage::make(reference_to(memory), library));
}

}  // namespace

std::optional<Array> import_without_dlpack(nb::handle object, const Axes& axes, const Library& library) {
  if (const nb::object interface = nb::getattr(object, "__cuda_array_interface__", nb::none()); !interface.is_none()) {
    return import_interface(object, interface, axes, Device::cuda(), library);
  }
  if (const nb::object interface = nb::getattr(object, "__array_interface__", nb::none()); !interface.is_none()) {
    return import_interface(object, interface, axes, Device::cpu(), library);
  }
  if (PyObject_CheckBuffer(object.ptr()) != 0) {
    return import_buffer(object, axes, library);
  }
  return std::nullopt;
}

}  // namespace restride::python
