#pragma once

#include <memory>
#include <mutex>

#include "cuda/backend.hpp"
#include "cudnn/runtime/cache.hpp"
#include "restride/cudnn/handle.hpp"

namespace restride::cudnn {

/// Plans belong to a handle, and so to one thread at a time, because not every engine's may be run by two at once.
struct Handle::State {
  static constexpr std::size_t cache_entries = 4096;

  Device device;
  bool borrowed = false;
  std::shared_ptr<cudnnContext> handle;
  std::mutex mutex;
  Cache cache{cache_entries};  // After the handle, so that its plans go first.
};

/// This thread's handle for a GPU. When the thread ends, the handle waits for another.
Handle thread_handle(Device device);

}  // namespace restride::cudnn
