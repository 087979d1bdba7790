#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "cuda/allocation.hpp"

namespace restride::cuda {
namespace {

struct Allocation {
  void* data;
  Device gpu;
  bool pinned;
};

struct Dropped {
  std::mutex mutex;
  std::vector<Allocation> allocations;
  std::atomic<std::size_t> bytes = 0;
};

Dropped& dropped() {
  static auto& all = *new Dropped;  // Never destroyed: tensors may outlive main.
  return all;
}

void drop(const Allocation& allocation, std::size_t bytes) {
  std::unique_lock lock(dropped().mutex);
  dropped().allocations.push_back(allocation);
  dropped().bytes += bytes;
  lock.unlock();
  drop_in_background(on_release(free_unordered));
}

}  // namespace

std::shared_ptr<void> allocate_unordered(std::size_t bytes, Device device) {
  constexpr std::size_t most_dropped_bytes = std::size_t{256} << 20;
  const bool pinned = device.is_host();
  // Pinned memory belongs to a context too, and none is to be made on GPU 0 just to free it.
  const Device gpu = pinned ? Device::cuda(current_index()) : device;
  const CaptureExemption exemption;
  if (dropped().bytes > most_dropped_bytes) {
    free_unordered();
  }
  const std::optional<DeviceScope> scope = pinned ? std::nullopt : std::make_optional<DeviceScope>(gpu);
  void* data = nullptr;
  check_allocation(pinned ? cudaHostAlloc(&data, bytes, cudaHostAllocPortable) : cudaMalloc(&data, bytes), bytes,
                   device);
  return {data, [=](void*) { quietly([&] { drop({data, gpu, pinned}, bytes); }); }};
}

void free_unordered() {
  std::unique_lock lock(dropped().mutex);
  const std::vector<Allocation> batch = std::exchange(dropped().allocations, {});
  dropped().bytes = 0;
  lock.unlock();
  for (const Allocation& allocation : batch) {
    const DeviceScope scope(allocation.gpu);
    check(allocation.pinned ? cudaFreeHost(allocation.data) : cudaFree(allocation.data), "free memory");
  }
}

}  // namespace restride::cuda
