#pragma once

#include <cstdint>
#include <functional>

namespace restride::files {

/// What a reader or a writer may use.
struct Budget {
  std::int64_t memory = 0;  ///< The bytes for its caches and buffers.
  int threads = 1;
};

/// `threads`, or what 0 stands for in a `Context`.
[[nodiscard]] int thread_count(int threads);

/// Calls `work(item, worker)` for items 0 to `count - 1`, which start in that order, on the calling thread and up to
/// `threads - 1` new ones. After an exception no further item starts, and that of the lowest item is rethrown.
///
/// The kernels' pool will not do: these items block on the disk, on HDF5's lock and on each other.
void for_each_parallel(std::int64_t count, int threads, const std::function<void(std::int64_t, int)>& work);

}  // namespace restride::files
