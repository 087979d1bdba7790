#include <algorithm>
#include <vector>

#include "cudnn/runtime/handle.hpp"
#include "cudnn/runtime/library.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

void require_gpu(Device device) {
  if (device.is_host()) {
    fail(ErrorCode::invalid_argument, "a cuDNN handle belongs to a GPU, not to ", device);
  }
}

/// Handles of threads that have ended. They are never destroyed, since cuDNN may be gone by then.
struct Spares {
  std::mutex mutex;
  std::vector<Handle> handles;
};

Spares& spares() {
  static auto& instance = *new Spares;
  return instance;
}

struct Leases {
  std::vector<Handle> handles;

  ~Leases() {
    const std::scoped_lock lock(spares().mutex);
    spares().handles.insert(spares().handles.end(), handles.begin(), handles.end());
  }
};

}  // namespace

Handle::Handle(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}

Handle::Handle(Device device) : state_(std::make_shared<State>()) {
  require_gpu(device);
  const cuda::DeviceScope current(device);
  // cuDNN asks that its first handle be made with no other call under way.
  static std::mutex creation;
  const std::scoped_lock lock(creation);
  state_->device = device;
  state_->handle = create(RESTRIDE_CUDNN_FUNCTION(cudnnCreate), RESTRIDE_CUDNN_FUNCTION(cudnnDestroy), "cudnnCreate");
}

Handle Handle::borrow(cudnnContext* handle, Device device) {
  require_gpu(device);
  if (handle == nullptr) {
    fail(ErrorCode::invalid_argument, "cannot borrow a null cuDNN handle");
  }
  const auto state = std::make_shared<State>();
  state->device = device;
  state->borrowed = true;
  state->handle = {handle, [](cudnnContext*) {}};
  return Handle(state);
}

cudnnContext* Handle::get() const noexcept { return state_->handle.get(); }

Device Handle::device() const noexcept { return state_->device; }

Handle thread_handle(Device device) {
  thread_local Leases leases;
  if (const auto own = std::ranges::find(leases.handles, device, &Handle::device); own != leases.handles.end()) {
    return *own;
  }
  std::unique_lock lock(spares().mutex);
  std::vector<Handle>& waiting = spares().handles;
  if (const auto spare = std::ranges::find(waiting, device, &Handle::device); spare != waiting.end()) {
    leases.handles.push_back(*spare);
    waiting.erase(spare);
    return leases.handles.back();
  }
  lock.unlock();
  return leases.handles.emplace_back(device);
}

}  // namespace restride::cudnn
