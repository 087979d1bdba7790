// A mock of the CUDA back end: one GPU whose memory is the host's, and whose work is done as soon as it is queued.
#include "cuda/backend.hpp"

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "cpu/fused/backend.hpp"
#include "cpu/move/backend.hpp"
#include "cuda/fused/stack.hpp"
#include "cuda/fused/worker.hpp"
#include "layout/message.hpp"
#include "restride/system.hpp"
#include "simulation/device_memory.hpp"

namespace restride {
namespace {

constexpr std::size_t capacity = std::size_t{2} << 30;

struct Allocations {
  std::mutex mutex;
  std::map<std::uintptr_t, std::size_t> sizes;
};

Allocations& allocations() {
  static auto& all = *new Allocations;  // Never destroyed: tensors may outlive main.
  return all;
}

void check_device(Device device) {
  if (device.index != 0) {
    fail(ErrorCode::no_device, "cannot use ", device, ": there is no GPU with that index; the simulation has one");
  }
}

void check_memory(const void* first, std::size_t bytes, Device device) {
  check_device(device);
  if (bytes != 0 && !simulation::is_device_memory(first, bytes)) {
    fail(ErrorCode::device, "the simulated GPU was given ", bytes, " bytes that lie outside its allocations");
  }
}

}  // namespace

bool simulation::is_device_memory(const void* first, std::size_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  const std::scoped_lock lock(allocations().mutex);
  auto block = allocations().sizes.upper_bound(address);
  if (block == allocations().sizes.begin()) {
    return false;
  }
  --block;
  return address + bytes <= block->first + block->second;
}

CudaInfo cuda_info() {
  CudaInfo info;
  info.built = true;
  info.architectures = "90";
  info.built_version = info.runtime_version = info.driver_version = RESTRIDE_SIMULATED_CUDA_VERSION;
  info.gpus.push_back({"simulated GPU (host memory)", 90, capacity, true});
  return info;
}

void cuda::copy(const Plan& plan, const std::byte* source, std::byte* destination, Device device, Stream) {
  check_memory(source + plan.source_offset(), 1, device);
  check_memory(destination + plan.destination_offset(), 1, device);
  cpu::copy(plan, source, destination, 1);
}

void cuda::convert(const FusedPlan& plan, const std::byte* source, std::byte* destination, Device device, Stream) {
  for (const Part& part : plan.parts()) {
    if (!part.zeros) {
      check_memory(source + part.source_offset * plan.values().source_type().size(), 1, device);
    }
    check_memory(destination + part.destination_offset * plan.values().destination_type().size(), 1, device);
  }
  cpu::convert(plan, source, destination, 1);
}

void cuda::stack(const StackPlan& plan, const ValueMap& values, std::byte* destination, Device device, Stream) {
  check_memory(destination, 1, device);
  launch_stack(plan, values, destination, [](const auto& kernel) {
    for (std::uint32_t thread = 0; thread < kernel.blocks * block_threads; ++thread) {
      kernel.template step<0>(kernel.locate(thread / block_threads), Worker{thread % block_threads, nullptr});
    }
  });
}

void cuda::transfer(const void* source, void* destination, std::size_t bytes, Device device, Stream) {
  check_memory(simulation::is_device_memory(source, 1) ? source : destination, bytes, device);
  std::memcpy(destination, source, bytes);
}

void cuda::clear(void* data, std::size_t bytes, Device device, Stream) {
  check_memory(data, bytes, device);
  std::memset(data, 0, bytes);
}

std::shared_ptr<void> cuda::allocate(std::size_t bytes, Device device, Stream, bool) {
  check_device(device);
  void* data = nullptr;
  if (bytes > capacity || posix_memalign(&data, 256, bytes) != 0) {
    fail(ErrorCode::out_of_memory, "cannot allocate ", bytes, " bytes of ", device, " memory in the simulation");
  }
  std::memset(data, simulation::poison, bytes);
  if (device.is_host()) {
    return {data, std::free};
  }
  const auto release = [bytes](void* block) {
    const std::scoped_lock lock(allocations().mutex);
    allocations().sizes.erase(reinterpret_cast<std::uintptr_t>(block));
    std::memset(block, simulation::poison, bytes);
    asm volatile("" : : "r"(block) : "memory");  // Or the compiler drops a store to memory that is about to be freed.
    std::free(block);
  };
  const std::scoped_lock lock(allocations().mutex);
  allocations().sizes[reinterpret_cast<std::uintptr_t>(data)] = bytes;
  return {data, release};
}

cuda::DeviceScope::DeviceScope(Device device) { check_device(device); }
cuda::DeviceScope::~DeviceScope() = default;
int cuda::current_index() noexcept { return 0; }

void cuda::exempt_thread_from_captures() noexcept {}

// No work is ever pending, so there is nothing to wait for, order or hold.
bool cuda::order_release(const std::shared_ptr<void>&, Device, Stream) { return true; }
Stream cuda::anchor(Device) { return {}; }
std::shared_ptr<void> cuda::mark(Device, Stream) { return nullptr; }
void cuda::await(const std::shared_ptr<void>&) {}
void cuda::trim_memory(Device device) { check_device(device); }
void cuda::synchronize(Device device, Stream) { check_device(device); }
void cuda::order_streams(Device device, Stream, Stream) { check_device(device); }
// NOLINTNEXTLINE(performance-unnecessary-value-param): the real back end keeps the owner.
void cuda::keep_alive(std::shared_ptr<void>, Device device, Stream) { check_device(device); }
// NOLINTNEXTLINE(performance-unnecessary-value-param): likewise.
void cuda::keep_alive_lazily(std::shared_ptr<void>, Device device, Stream) { check_device(device); }

bool cuda::is_capturing(Device device, Stream) {
  check_device(device);
  return false;
}

}  // namespace restride
