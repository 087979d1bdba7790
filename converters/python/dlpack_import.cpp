#include "capsule.hpp"
#include "import.hpp"
#include "layout/message.hpp"

namespace restride::python {
namespace {

using namespace nb::literals;

template <class Managed>
std::optional<Array> consume_as(nb::handle capsule, const Axes& axes, const Library& library) {
  using Names = CapsuleNames<Managed>;
  if (PyCapsule_IsValid(capsule.ptr(), Names::fresh) == 0) {
    return std::nullopt;
  }
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Names::fresh));
  PyCapsule_SetName(capsule.ptr(), Names::used);
  const Tensor tensor = from_dlpack(managed, axes);
  Array array{tensor, Storage::make(tensor.owner(), library)};
  array.storage->came_as_legacy = std::is_same_v<Managed, DLManagedTensor>;
  return array;
}

Array consume(nb::handle capsule, const Axes& axes, const Library& library) {
#if RESTRIDE_DLPACK_VERSIONED
  if (std::optional<Array> array = consume_as<DLManagedTensorVersioned>(capsule, axes, library)) {
    return std::move(*array);
  }
#endif
  if (std::optional<Array> array = consume_as<DLManagedTensor>(capsule, axes, library)) {
    return std::move(*array);
  }
  fail(ErrorCode::invalid_argument, "wrap: ", nb::repr(capsule).c_str(),
       " is not a fresh DLPack capsule that this build can read; each can be used once, so pass the array itself");
}

nb::object request_capsule(nb::handle object, nb::handle stream) {
  static const nb::handle method = intern("__dlpack__");
#if RESTRIDE_DLPACK_VERSIONED
  static const nb::handle version = nb::make_tuple(DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION).release();
  static const nb::handle keywords = nb::make_tuple(intern("stream"), intern("max_version"), intern("copy")).release();
  const std::array arguments{object.ptr(), stream.ptr(), version.ptr(), Py_False};
  if (PyObject* capsule = PyObject_VectorcallMethod(method.ptr(), arguments.data(), 1, keywords.ptr())) {
    return nb::steal(capsule);
  }
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) {
    throw nb::python_error();
  }
  PyErr_Clear();  // A producer from before DLPack 1.0.
#endif
  return stream.is_none() ? object.attr(method)() : object.attr(method)("stream"_a = stream);
}

/// The stream that a GPU array is taken over on.
HeldStream arrival_stream(nb::handle argument, const Library& library, Device gpu) {
  return argument.is_none() ? library.current_stream(gpu).value_or(HeldStream{}) : parse_stream(argument);
}

void arrive(const Array& array, const HeldStream& stream) { array.storage->home = array.storage->last = stream; }

Array import_by_protocol(nb::handle object, const Axes& axes, nb::handle stream, const Library& library) {
  static const nb::handle device_method = intern("__dlpack_device__");
  int type = kDLCPU;
  HeldStream held;
  nb::object number = nb::none();
  // PyTorch's answer asks CUDA whether host memory is pinned, which fails in a forked worker.
  const bool torch_cpu = library.kind == Library::Kind::torch && object.attr("is_cpu").is(Py_True);
  if (!torch_cpu && nb::hasattr(object, device_method)) {
    const nb::object device = object.attr(device_method)();
    type = nb::cast<int>(nb::int_(device[0]));
    if (type == kDLCUDA || type == kDLCUDAManaged) {
      held = arrival_stream(stream, library, Device::cuda(nb::cast<int>(device[1])));
      number = nb::int_(stream_number(held.stream));
    }
  }
  Array array = consume(request_capsule(object, number), axes, library);
  arrive(array, held);
  if (type == kDLCUDAHost && array.view.device().is_host()) {
    array.view = as_pinned(array.view);
  }
  return array;
}

/// PyTorch's `__dlpack__` is written in Python, and takes several times as long as all the rest of `wrap`.
/// Empty for whatever that method has to judge: subclasses, and the tensors that it refuses.
std::optional<Array> import_by_exchange([[maybe_unused]] nb::handle object, [[maybe_unused]] const Axes& axes,
                                        [[maybe_unused]] nb::handle stream, [[maybe_unused]] const Library& library) {
#if RESTRIDE_DLPACK_EXCHANGE
  static const nb::handle requires_grad = intern("requires_grad");
  static const nb::handle is_conj = intern("is_conj");
  if (library.exchange == nullptr || std::string_view(Py_TYPE(object.ptr())->tp_name) != "Tensor" ||
      object.attr(requires_grad).is(Py_True) || object.attr(is_conj)().is(Py_True)) {
    return std::nullopt;
  }
  DLManagedTensorVersioned* managed = nullptr;
  if (library.exchange->managed_tensor_from_py_object_no_sync(object.ptr(), &managed) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const Tensor tensor = from_dlpack(managed, axes);
  Array array{tensor, Storage::make(tensor.owner(), library)};
  if (const Device device = tensor.device(); !device.is_host()) {
    arrive(array, arrival_stream(nb::none(), library, device));
    if (!stream.is_none()) {
      array.storage->leave_on(parse_stream(stream), device);
    }
  }
  return array;
#else
  return std::nullopt;
#endif
}

Array import_from_torch(nb::handle object, const Axes& axes, nb::handle stream, const Library& library) {
  static const nb::handle is_neg = intern("is_neg");
  static const nb::handle data = intern("data");
  static const nb::handle is_tracing = imported_function("torch._C", "_is_tracing");
  if (is_tracing && is_tracing().is(Py_True)) {
    nb::module_::import_("restride._pytorch").attr("refuse_if_traced")(object);
  }
  if (object.attr(is_neg)().is(Py_True)) {
    throw nb::buffer_error("wrap: the tensor's memory holds the negatives of its values; call resolve_neg() first");
  }
  std::optional<Array> array = import_by_exchange(object, axes, stream, library);
  if (!array) {
    array = import_by_protocol(object, axes, stream, library);
  }
  array->storage->torch_alias = object.attr(data);
  array->storage->torch_source = nb::borrow(object);
  constexpr std::int64_t small_bytes = 4 << 20;
  array->storage->is_small = array->view.bytes() <= small_bytes;
  return std::move(*array);
}

/// For the protocols that take no stream: the array is used on `stream`, once the producer's own stream has made it.
Array moved_to(Array array, nb::handle stream) {
  if (const Device gpu = array.view.device(); !stream.is_none() && !gpu.is_host()) {
    const HeldStream held = parse_stream(stream);
    follow(gpu, array.storage->native_stream(gpu).stream, held.stream);
    array.storage->leave_on(held, gpu);
    array.storage->home = array.storage->pooled ? array.storage->home : held;
  }
  return array;
}

/// `__array__` may give a copy, and what was written into that would be lost.
Array import_by_conversion(nb::handle object, const Axes& axes, nb::handle stream) {
  const nb::object converted = nb::hasattr(object, "__array__") ? object.attr("__array__")() : nb::none();
  if (!nb::hasattr(converted, "__array_interface__")) {
    fail(ErrorCode::unsupported, "wrap: a ", nb::inst_name(object).c_str(),
         " has no __dlpack__, __cuda_array_interface__, __array__ or buffer; make it an array first, as with "
         "numpy.asarray");
  }
  const Array array = import_array(converted, axes, stream);
  return array.with(array.view.as_read_only());
}

}  // namespace

Array import_array(nb::handle object, const Axes& axes, nb::handle stream) {
  static const nb::handle dlpack_method = intern("__dlpack__");
  if (nb::isinstance<Array>(object)) {
    const auto& array = nb::cast<const Array&>(object);
    return moved_to(array.with(array.view.rename(axes)), stream);
  }
  const Library library = Library::of(object.type());
  if (PyCapsule_CheckExact(object.ptr())) {
    const HeldStream held = stream.is_none() ? HeldStream{} : parse_stream(stream);
    Array array = consume(object, axes, library);
    arrive(array, held);
    return array;
  }
  if (!nb::hasattr(object, dlpack_method)) {
    std::optional<Array> array = import_without_dlpack(object, axes, library);
    return array ? moved_to(std::move(*array), stream) : import_by_conversion(object, axes, stream);
  }
  if (library.kind == Library::Kind::torch) {
    return import_from_torch(object, axes, stream, library);
  }
  try {
    Array array = import_by_protocol(object, axes, stream, library);
    if (library.kind == Library::Kind::jax) {
      // JAX's arrays are immutable, but its exports do not say so, and it takes back only legacy ones.
      array.view = array.view.as_read_only();
      array.storage->came_as_legacy = true;
    }
    return array;
  } catch (const nb::python_error& error) {
    // NumPy keeps some arrays from DLPack: bfloat16, records, and read-only ones if the capsule is a legacy one.
    const bool refused = error.matches(PyExc_BufferError) || error.matches(PyExc_TypeError);
    if (!refused || !nb::hasattr(object, "__array_interface__")) {
      throw;
    }
  } catch (const Error& error) {
    // The array interface makes opaque bytes of a type that restride lacks.
    if (error.code() != ErrorCode::unsupported || !nb::hasattr(object, "__array_interface__")) {
      throw;
    }
  }
  return import_without_dlpack(object, axes, library).value();
}

}  // namespace restride::python
