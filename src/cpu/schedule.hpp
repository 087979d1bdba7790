// The choices that follow from the size of a copy and of the machine.
#pragma once

#include <cstdint>

namespace restride::cpu {

/// Fetching ahead nearly doubles the speed of tiles that come from main memory, and slows those in the cache by a
/// quarter.
enum class Caching {
  cached,      ///< Both sides are taken to be in the cache.
  prefetched,  ///< Both are fetched a tile ahead.
  streamed,    ///< The source is fetched ahead, and the output bypasses the cache.
};

struct Schedule {
  int threads = 1;
  Caching caching = Caching::cached;

  [[nodiscard]] bool streams() const { return caching == Caching::streamed; }
};

/// For any copy that reads and writes `traffic` bytes in all, on at most `threads` threads (0: the default).
[[nodiscard]] Schedule schedule_for(std::int64_t traffic, int threads);
/// Notes that such a copy has ended, so that the next one knows whether the threads are still awake.
void note_end(std::int64_t traffic);

}  // namespace restride::cpu
