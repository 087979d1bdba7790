#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "plan/fused_plan.hpp"
#include "plan/plan.hpp"
#include "plan/stack_plan.hpp"
#include "restride/device.hpp"

// What the verbs need of a GPU. A build without CUDA has not_built.cpp instead, where each call throws `no_device`.
// Every call leaves the thread's current device as it found it.
namespace restride::cuda {

/// Queues `plan` on `stream`, without waiting or allocating. The pointers are as in `cpu::copy`.
void copy(const Plan& plan, const std::byte* source, std::byte* destination, Device device, Stream stream);

/// The same for a copy that casts, normalises, pads or has a blocked side. It gives the bits that `cpu::convert` does.
/// `plan` need not outlive the call.
void convert(const FusedPlan& plan, const std::byte* source, std::byte* destination, Device device, Stream stream);

/// Queues a plan that `can_stack`. The samples are on `device` too.
void stack(const StackPlan& plan, const ValueMap& values, std::byte* destination, Device device, Stream stream);

/// Queues a plain copy between any two kinds of memory.
void transfer(const void* source, void* destination, std::size_t bytes, Device device, Stream stream);

/// Stands for the work queued so far on `stream`. `await` blocks until that has finished.
std::shared_ptr<void> mark(Device device, Stream stream);
void await(const std::shared_ptr<void>& mark);

/// Pinned memory, or GPU memory from a pool. The latter is taken and given back in order on `stream`. With
/// `outlives_stream`, it is given back behind the work of which `order_release` was told, and needs no stream for that.
/// No deleter blocks, or disturbs a graph capture. Exported for the Python package.
RESTRIDE_API std::shared_ptr<void> allocate(std::size_t bytes, Device device, Stream stream,
                                            bool outlives_stream = false);
void trim_memory(Device device);

/// Tries to order the release of memory from `allocate` behind the work queued so far on `stream`. If it returns false,
/// the owner must be held instead. A held owner is dropped later, when the caller may have destroyed its stream.
bool order_release(const std::shared_ptr<void>& owner, Device device, Stream stream);

void synchronize(Device device, Stream stream);
void order_streams(Device device, Stream producer, Stream consumer);
void keep_alive(std::shared_ptr<void> owner, Device device, Stream stream);

// These are not public. They are exported for the cuDNN library and the Python package, which reach CUDA only through
// this one.

/// Makes a GPU current until the end of the scope, and makes no context on any other.
class RESTRIDE_API DeviceScope {
 public:
  explicit DeviceScope(Device device);
  ~DeviceScope();  // NOLINT(performance-trivially-destructible): not with a real GPU.
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  std::optional<void*> previous_context_;  // Set if it has switched.
};

/// `keep_alive` without a call to CUDA, for small memory and a stream that is never destroyed. The owner may be held
/// behind the next two milliseconds' work too, and to the end of a capture.
RESTRIDE_API void keep_alive_lazily(std::shared_ptr<void> owner, Device device, Stream stream);
/// The index of the GPU whose context is current on this thread, or 0. Starts nothing.
RESTRIDE_API int current_index() noexcept;
/// From now on, this thread may free memory or query events while another captures a graph. Starts nothing.
RESTRIDE_API void exempt_thread_from_captures() noexcept;
/// A stream of ours that is never destroyed or captured, and runs no kernel. It can stand for the work that it has been
/// made to wait for, when the stream of that work may be gone.
RESTRIDE_API Stream anchor(Device device);
/// Whether work queued on `stream` is being recorded into a graph.
RESTRIDE_API bool is_capturing(Device device, Stream stream);
/// Queues the zeroing of GPU memory.
RESTRIDE_API void clear(void* data, std::size_t bytes, Device device, Stream stream);

}  // namespace restride::cuda
