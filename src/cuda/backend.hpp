#pragma once

#include <cstddef>
#include <memory>

#include "plan/fused_plan.hpp"
#include "plan/plan.hpp"
#include "restride/device.hpp"

// What the verbs need of a GPU. A build without CUDA has not_built.cpp instead, where each call throws `no_device`.
// Every call but `make_current` leaves the thread's current device as it found it.
namespace restride::cuda {

/// Queues `plan` on `stream`, without waiting or allocating. The pointers are as in `cpu::copy`.
void copy(const Plan& plan, const std::byte* source, std::byte* destination, Device device, Stream stream);

/// The same for a copy that casts, normalises, pads or has a blocked side. It gives the bits that `cpu::convert` does.
/// `plan` need not outlive the call.
void convert(const FusedPlan& plan, const std::byte* source, std::byte* destination, Device device, Stream stream);

/// Queues a plain copy between any two kinds of memory.
void transfer(const void* source, void* destination, std::size_t bytes, Device device, Stream stream);

/// Pinned memory, or GPU memory from a pool. The latter is taken and given back in order on `stream`.
std::shared_ptr<void> allocate(std::size_t bytes, Device device, Stream stream);

/// Tries to order the release of memory from `allocate` behind the work queued so far on `stream`. If it returns false,
/// the owner must be held instead. A held owner is dropped later, when the caller may have destroyed its stream.
bool order_release(const std::shared_ptr<void>& owner, Device device, Stream stream);

void synchronize(Device device, Stream stream);
void order_streams(Device device, Stream producer, Stream consumer);
void keep_alive(std::shared_ptr<void> owner, Device device, Stream stream);

// These are not public. They are exported for the cuDNN library, which reaches CUDA only through this one.

/// Makes a GPU current on this thread, and returns the index of the one that was.
RESTRIDE_API int make_current(int index);
/// Whether work queued on `stream` is being recorded into a graph.
RESTRIDE_API bool is_capturing(Device device, Stream stream);
/// Queues the zeroing of GPU memory.
RESTRIDE_API void clear(void* data, std::size_t bytes, Device device, Stream stream);

}  // namespace restride::cuda
