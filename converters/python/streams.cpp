#include "streams.hpp"

#include <pthread.h>

#include <string_view>
#include <unordered_map>

#include "cuda/backend.hpp"
#include "layout/message.hpp"

namespace restride::python {
namespace {

/// 0 and 1 both name the legacy default stream. So does 2 here, unless it is being captured: the per-thread stream
/// means nothing on the threads that free memory, and the legacy stream is ordered with it anyway.
Stream from_number(std::uintptr_t number) {
  const Stream stream(reinterpret_cast<CUstream_st*>(number));
  try {
    return number > 2 || (number == 2 && cuda::is_capturing(Device::cuda(cuda::current_index()), stream)) ? stream
                                                                                                          : Stream();
  } catch (const Error&) {
    return {};  // There is no GPU, and a call that needs one says so.
  }
}

Library::Kind kind_of(nb::handle type) {
  for (const nb::handle base : type.attr("__mro__")) {
    const nb::str module(nb::getattr(base, "__module__", nb::none()));
    const std::string_view name = module.c_str();
    const std::string_view package = name.substr(0, name.find('.'));
    if (package == "torch") {
      return Library::Kind::torch;
    }
    if (package == "cupy") {
      return Library::Kind::cupy;
    }
    if (package == "jax" || package == "jaxlib") {
      return Library::Kind::jax;
    }
  }
  return Library::Kind::other;
}

#if RESTRIDE_DLPACK_EXCHANGE
const DLPackExchangeAPI* exchange_of(nb::handle type) {
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) {
    return nullptr;
  }
  const auto* header =
      static_cast<DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION) {
    header = header->prev_api;
  }
  return reinterpret_cast<const DLPackExchangeAPI*>(header);
}
#endif

HeldStream torch_stream(Device gpu) {
  const nb::object torch = imported_module("torch");
  // The public call builds a Python object, which takes as long as a small copy.
  const nb::object raw = nb::getattr(torch.attr("_C"), "_cuda_getCurrentRawStream", nb::none());
  // PyTorch never destroys a stream.
  return {parse_stream(raw.is_none() ? torch.attr("cuda").attr("current_stream")(gpu.index) : raw(gpu.index)).stream};
}

}  // namespace

Library Library::of(nb::handle type) {
  // Each type in here is kept alive, so that its address is never reused.
  static auto& known = *new std::unordered_map<PyObject*, Library>;
  if (const auto found = known.find(type.ptr()); found != known.end()) {
    return found->second;
  }
  Library library;
  library.kind = kind_of(type);
#if RESTRIDE_DLPACK_EXCHANGE
  library.exchange = exchange_of(type);
#endif
  known.emplace(type.inc_ref().ptr(), library);
  return library;
}

std::optional<HeldStream> Library::current_stream(Device gpu) const {
  if (kind == Kind::cupy) {
    if (const nb::object cupy = imported_module("cupy")) {
      return parse_stream(cupy.attr("cuda").attr("get_current_stream")(gpu.index));
    }
  }
  if (kind == Kind::torch) {
    if (!torch_uses_cuda()) {
      return HeldStream{};
    }
  }
#if RESTRIDE_DLPACK_EXCHANGE
  if (exchange != nullptr && exchange->current_work_stream != nullptr) {
    void* handle = nullptr;
    if (exchange->current_work_stream(kDLCUDA, gpu.index, &handle) != 0) {
      throw nb::python_error();
    }
    return HeldStream{from_number(reinterpret_cast<std::uintptr_t>(handle))};
  }
#endif
  return kind == Kind::torch ? std::optional(torch_stream(gpu)) : std::nullopt;
}

bool torch_uses_cuda() {
  static nb::handle is_initialized;
  static bool started = false;
  [[maybe_unused]] static const int fork_hook = pthread_atfork(nullptr, nullptr, [] { started = false; });
  if (started) {
    return true;
  }
  if (!is_initialized) {
    const nb::object cuda = imported_module("torch.cuda");
    if (!cuda) {
      return false;
    }
    is_initialized = nb::getattr(cuda, "is_initialized").release();
  }
  started = is_initialized().is(Py_True);
  return started;
}

Device current_gpu() {
  return Device::cuda(torch_uses_cuda() ? nb::cast<int>(imported_module("torch.cuda").attr("current_device")())
                                        : cuda::current_index());
}

void follow(Device gpu, Stream producer, Stream consumer) {
  if (producer != consumer && (!cuda::is_capturing(gpu, consumer) || cuda::is_capturing(gpu, producer))) {
    order_streams(gpu, producer, consumer);
  }
}

void rejoin(Device gpu, Stream producer, Stream consumer) {
  if (producer != consumer && cuda::is_capturing(gpu, consumer) == cuda::is_capturing(gpu, producer)) {
    order_streams(gpu, producer, consumer);
  }
}

HeldStream parse_stream(nb::handle stream) {
  nb::object number = nb::borrow(stream);
  if (!nb::isinstance<nb::int_>(stream)) {
    if (nb::hasattr(stream, "cuda_stream")) {
      number = stream.attr("cuda_stream");
    } else if (nb::hasattr(stream, "ptr")) {
      number = stream.attr("ptr");
    } else if (nb::hasattr(stream, "__cuda_stream__")) {
      number = stream.attr("__cuda_stream__")()[1];
    }
  }
  std::uintptr_t handle = 0;
  if (!nb::try_cast(number, handle, false)) {
    const std::string message = concat("the stream is ", nb::repr(stream).c_str(),
                                       "; give a CUDA stream of PyTorch or CuPy, or its handle as an integer");
    throw nb::isinstance<nb::int_>(number) ? nb::value_error(message.c_str()) : nb::type_error(message.c_str());
  }
  return {from_number(handle), nb::borrow(stream), handle > 2 && number.is(stream)};
}

std::uintptr_t stream_number(Stream stream) {
  return stream == Stream() ? 1 : reinterpret_cast<std::uintptr_t>(stream.handle());
}

std::optional<HeldStream> hold_consumer_stream(Stream stream, Device gpu) {
  if (stream == Stream()) {
    return HeldStream{};
  }
  // CuPy's streams live as long as their objects, and PyTorch's for ever.
  for (const Library::Kind kind : {Library::Kind::cupy, Library::Kind::torch}) {
    if (std::optional<HeldStream> current = Library{kind}.current_stream(gpu); current && current->stream == stream) {
      return current;
    }
  }
  return std::nullopt;
}

}  // namespace restride::python
