#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <array>

#include "restride/error.hpp"
#include "restride/system.hpp"
#include "runner.hpp"
#include "with_cudnn.hpp"

namespace restride::bench {
namespace {

void check(cudaError_t status, std::string_view action) {
  if (status != cudaSuccess) {
    throw Error(status == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::device,
                fmt::format("bench: {} failed: {}", action, cudaGetErrorString(status)));
  }
}

std::shared_ptr<void> allocate_on_gpu(std::int64_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), fmt::format("allocating {} bytes on the GPU", bytes));
  return {memory, cudaFree};
}

std::shared_ptr<CUstream_st> make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "creating a stream");
  return {stream, cudaStreamDestroy};
}

std::shared_ptr<CUevent_st> make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "creating an event");
  return {event, cudaEventDestroy};
}

class CudaRunner final : public Runner {
 public:
  /// `device` must be the current one.
  CudaRunner(Workspace& workspace, Device device)
      : workspace_(workspace),
        device_(device),
        input_(allocate_on_gpu(workspace.capacity())),
        output_(allocate_on_gpu(workspace.capacity())) {
    copy(input_.get(), workspace.input(), workspace.capacity(), cudaMemcpyHostToDevice);
  }

  [[nodiscard]] std::string description() const override {
    const CudaInfo info = cuda_info();
    const GpuInfo& gpu = info.gpus[device_.index];
    return fmt::format("{}, sm_{}, CUDA {}.{}\nMedian of {} timings of {} calls, against a device-to-device copy",
                       gpu.name, gpu.compute_capability, info.runtime_version / 1000, info.runtime_version % 1000 / 10,
                       gpu_rounds, gpu_calls);
  }

  Timing measure(const Case& test) override {
    const TensorView source(input_.get(), test.dtype, test.source(), device_);
    const TensorView destination(output_.get(), test.dtype, test.destination(), device_);
    const Context context{.stream = stream_.get()};
    const std::int64_t bytes = test.bytes();

    std::array<double, gpu_rounds> copies{};
    std::array<double, gpu_rounds> conversions{};
    for (int round = 0; round < gpu_rounds; ++round) {
      copies[round] = time([&] { copy(output_.get(), input_.get(), bytes, cudaMemcpyDeviceToDevice); });
      conversions[round] = time([&] { source.copy_to(destination, context); });
    }
    // Fewer calls, as it can be a hundred times slower. Its output is not checked, since it rewrites NaNs.
    const auto transform = [&] { return transform_with_cudnn(source, destination, context); };
    const double cudnn = transform() ? time(transform, 3) : 0;

    check(cudaMemsetAsync(output_.get(), poison_byte, bytes, stream_.get()), "poisoning the output");
    source.copy_to(destination, context);
    copy(workspace_.output(), output_.get(), bytes, cudaMemcpyDeviceToHost);
    check(cudaStreamSynchronize(stream_.get()), test.name);
    return {median(copies), median(conversions), cudnn};
  }

 private:
  void copy(void* to, const void* from, std::int64_t bytes, cudaMemcpyKind kind) {
    check(cudaMemcpyAsync(to, from, bytes, kind, stream_.get()), "a plain copy");
  }

  /// Seconds per call. A first, untimed call loads the kernel and gives the host a head start.
  template <class Call>
  double time(const Call& call, int count = gpu_calls) {
    call();
    check(cudaEventRecord(start_.get(), stream_.get()), "recording an event");
    for (int i = 0; i < count; ++i) {
      call();
    }
    check(cudaEventRecord(stop_.get(), stream_.get()), "recording an event");
    check(cudaEventSynchronize(stop_.get()), "waiting for the GPU");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "reading a timing");
    return 1e-3 * milliseconds / count;
  }

  Workspace& workspace_;
  Device device_;
  std::shared_ptr<void> input_;
  std::shared_ptr<void> output_;
  std::shared_ptr<CUstream_st> stream_ = make_stream();
  std::shared_ptr<CUevent_st> start_ = make_event();
  std::shared_ptr<CUevent_st> stop_ = make_event();
};

}  // namespace

std::unique_ptr<Runner> make_cuda_runner(Workspace& workspace, Device device) {
  const CudaInfo info = cuda_info();
  if (device.index >= std::ssize(info.gpus)) {
    throw Error(
        ErrorCode::no_device,
        fmt::format("bench: cannot use {}: {}", device.to_string(),
                    info.gpus.empty() ? info.problem : fmt::format("the last GPU is cuda:{}", info.gpus.size() - 1)));
  }
  check(cudaSetDevice(device.index), "selecting the GPU");
  return std::make_unique<CudaRunner>(workspace, device);
}

}  // namespace restride::bench
