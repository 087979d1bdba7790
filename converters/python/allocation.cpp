#include "allocation.hpp"

#include "cuda/backend.hpp"
#include "layout/message.hpp"
#include "memory.hpp"
#include "restride/tensor.hpp"

namespace restride::python {
namespace {

/// The public calls switch devices in Python, which takes as long as a small copy.
struct TorchCache {
  nb::handle native = imported_module("torch").attr("_C");
  nb::object current_device = native.attr("_cuda_getDevice");
  bool has_one_gpu = nb::cast<int>(native.attr("_cuda_getDeviceCount")()) == 1;
  nb::object allocate = native.attr("_cuda_cudaCachingAllocator_raw_alloc");
  nb::object release = native.attr("_cuda_cudaCachingAllocator_raw_delete");

  static const TorchCache& instance() {
    static const auto& calls = *new TorchCache;
    return calls;
  }
};

void give_back_to_torch(void* data) {
  if (!nb::steal(PyObject_CallOneArg(TorchCache::instance().release.ptr(),
                                     nb::int_(reinterpret_cast<std::uintptr_t>(data)).ptr()))) {
    PyErr_Clear();  // CUDA is lost.
  }
}

std::shared_ptr<void> take_from_torch(std::size_t bytes, Device gpu, Stream home) {
  const TorchCache& cache = TorchCache::instance();
  const auto number = reinterpret_cast<std::uintptr_t>(home.handle());
  const nb::object address =
      cache.has_one_gpu || nb::cast<int>(cache.current_device()) == gpu.index
          ? cache.allocate(bytes, number)
          : imported_module("torch.cuda").attr("caching_allocator_alloc")(bytes, gpu.index, number);
  void* data = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(address));
  return {data, CachedRelease{home, [](void* token) noexcept { destroy_with_gil(token, give_back_to_torch); }, data}};
}

std::shared_ptr<void> take_from_cupy(std::size_t bytes, Device gpu, Stream home) {
  const cuda::DeviceScope scope(gpu);
  nb::object memory = imported_module("cupy").attr("cuda").attr("alloc")(bytes);
  void* data = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(memory.attr("ptr")));
  const auto release = [](void* token) noexcept {
    destroy_with_gil(token, [](void* object) { Py_DECREF(static_cast<PyObject*>(object)); });
  };
  return {data, CachedRelease{home, release, memory.release().ptr()}};
}

std::shared_ptr<void> take_from(const Library& library, std::size_t bytes, Device gpu, Stream stream) {
  const WithGil held;
  try {
    const Stream home = library.current_stream(gpu).value().stream;
    std::shared_ptr<void> memory =
        (library.kind == Library::Kind::torch ? take_from_torch : take_from_cupy)(bytes, gpu, home);
    follow(gpu, home, stream);  // Work on that stream may still use it for its last owner.
    return memory;
  } catch (const nb::python_error& error) {
    const bool is_full = std::string_view(nb::type_name(error.type()).c_str()).ends_with("MemoryError");
    fail(is_full ? ErrorCode::out_of_memory : ErrorCode::device, "cannot allocate ", bytes, " bytes of ", gpu,
         " memory: ", nb::str(error.value()).c_str());
  }
}

}  // namespace

Context context_for(const Library& library, const HeldStream& stream, int threads) {
  const bool has_cache =
      library.kind == Library::Kind::cupy || (library.kind == Library::Kind::torch && torch_uses_cuda());
  Context context{.stream = stream.stream, .threads = threads};
  if (has_cache || stream.bare) {
    context.allocator = [library, has_cache](std::size_t bytes, Device device, Stream on) {
      if (device.is_host()) {
        return Tensor::empty(Format("B"), {static_cast<std::int64_t>(bytes)}, DType::opaque(1), device).owner();
      }
      return has_cache ? take_from(library, bytes, device, on) : cuda::allocate(bytes, device, on, true);
    };
  }
  return context;
}

}  // namespace restride::python
