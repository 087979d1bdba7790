#include "cuda/runtime.hpp"

#include <dlfcn.h>

#include "layout/message.hpp"

namespace restride::cuda {
namespace {

std::string version_text(int version) { return concat(version / 1000, '.', version % 1000 / 10); }

ErrorCode code_of(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return ErrorCode::out_of_memory;
    case cudaErrorInsufficientDriver:
    case cudaErrorNoDevice:
    case cudaErrorInvalidDevice:
    case cudaErrorStubLibrary:
    case cudaErrorSystemDriverMismatch:
    case cudaErrorInitializationError:
    case cudaErrorNoKernelImageForDevice:
      return ErrorCode::no_device;
    default:
      return ErrorCode::device;
  }
}

/// One of the driver's calls on this thread or its context, or null if nobody has loaded the driver.
template <class Argument>
auto driver_call(const char* name) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<int (*)(Argument)>(driver != nullptr ? dlsym(driver, name) : nullptr);
}

}  // namespace

std::string describe(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  switch (status) {
    case cudaErrorInsufficientDriver:
      if (driver == 0) {
        return "no NVIDIA driver is installed; install one, or use the CPU";
      }
      return concat("the NVIDIA driver supports CUDA up to ", version_text(driver), ", but restride was built with ",
                    version_text(CUDART_VERSION), "; update the driver, or build with an older toolkit");
    case cudaErrorNoDevice:
      return "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the CPU";
    case cudaErrorInvalidDevice:
      return "there is no GPU with that index; `restride doctor` lists them";
    case cudaErrorStubLibrary:
      return "the toolkit's stub libcuda was loaded, not the driver's; take the stubs folder off LD_LIBRARY_PATH";
    case cudaErrorSystemDriverMismatch:
      return "the NVIDIA kernel module and libcuda have different versions; reboot to finish the driver's update";
    case cudaErrorInitializationError:
      return "CUDA did not start; it cannot be used in a child forked from a process that has used it";
    case cudaErrorNoKernelImageForDevice:
      return "this build has no code for the GPU; build again with -DCMAKE_CUDA_ARCHITECTURES=native";
    default:
      return concat(cudaGetErrorString(status), " (", cudaGetErrorName(status), ')');
  }
}

void check(cudaError_t status, std::string_view action) {
  if (status != cudaSuccess) {
    cudaGetLastError();  // Reported here, so it must not be found again by a later call.
    fail(code_of(status), "cannot ", action, ": ", describe(status));
  }
}

// cudaSetDevice makes a context, so the way back is through the driver, which can also go back to none.
DeviceScope::DeviceScope(Device device) {
  int index = 0;
  check(cudaGetDevice(&index), "use the GPU");
  if (index == 0 && device.index == 0) {
    return;
  }
  static const auto get_context = driver_call<void**>("cuCtxGetCurrent");
  void* context = nullptr;
  get_context(&context);
  if (context == nullptr || index != device.index) {
    check(cudaSetDevice(device.index), concat("use ", device));
    previous_context_ = context;
  }
}

DeviceScope::~DeviceScope() {
  if (previous_context_) {
    static const auto set_context = driver_call<void*>("cuCtxSetCurrent");
    set_context(*previous_context_);
  }
}

int current_index() noexcept {
  const auto get_device = driver_call<int*>("cuCtxGetDevice");
  int index = 0;
  return get_device != nullptr && get_device(&index) == 0 ? index : 0;
}

void exempt_thread_from_captures() noexcept {
  if (const auto exchange_mode = driver_call<int*>("cuThreadExchangeStreamCaptureMode")) {
    int mode = cudaStreamCaptureModeRelaxed;
    exchange_mode(&mode);
  }
}

Capture capture_of(Stream stream) noexcept {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  if (const cudaError_t error = cudaStreamIsCapturing(stream.handle(), &status); error != cudaSuccess) {
    cudaGetLastError();  // The next use of the stream reports it.
    return error == cudaErrorStreamCaptureImplicit ? Capture::barred : Capture::none;
  }
  return status == cudaStreamCaptureStatusNone ? Capture::none : Capture::active;
}

bool can_follow(const void* kernel) {
  thread_local std::pair<int, bool> known{-1, false};
  int index = 0;
  check(cudaGetDevice(&index), "use the GPU");
  if (index != known.first) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "launch a kernel");
    known = {index, attributes.ptxVersion >= 90};
  }
  return known.second;
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return Event(event);
}

void transfer(const void* source, void* destination, std::size_t bytes, Device device, Stream stream) {
  const DeviceScope scope(device);
  check(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, stream.handle()), "copy to or from the GPU");
}

std::shared_ptr<void> mark(Device device, Stream stream) {
  const DeviceScope scope(device);
  Event event = make_event();
  check(cudaEventRecord(event.get(), stream.handle()), "mark the stream");
  return event;
}

void await(const std::shared_ptr<void>& mark) {
  check(cudaEventSynchronize(static_cast<cudaEvent_t>(mark.get())), "wait for a transfer");
}

void synchronize(Device device, Stream stream) {
  const DeviceScope scope(device);
  check(cudaStreamSynchronize(stream.handle()), "wait for the stream");
}

void order_streams(Device device, Stream producer, Stream consumer) {
  const DeviceScope scope(device);
  const Event event = make_event();
  check(cudaEventRecord(event.get(), producer.handle()), "mark the producer's stream");
  check(cudaStreamWaitEvent(consumer.handle(), event.get()), "make the consumer's stream wait");
}

bool is_capturing(Device device, Stream stream) {
  const DeviceScope scope(device);
  return capture_of(stream) == Capture::active;
}

void clear(void* data, std::size_t bytes, Device device, Stream stream) {
  const DeviceScope scope(device);
  check(cudaMemsetAsync(data, 0, bytes, stream.handle()), "zero GPU memory");
}

}  // namespace restride::cuda
