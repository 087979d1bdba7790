#include "cpu/move/tiled_copy.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <vector>

#include "cpu/machine.hpp"
#include "cpu/move/kernels.hpp"
#include "cpu/move/tiling.hpp"
#include "cpu/thread_pool.hpp"

namespace restride::cpu {
namespace {

/// One is filled while the other drains.
using Buffers = std::array<std::vector<std::byte>, 2>;

/// A destructor that runs after `kept` is gone, such as a global object's, may still copy.
thread_local bool thread_is_ending = false;

/// A thread keeps its buffers, so that a copy causes no page faults, and its latest tilings.
thread_local struct Kept {
  Buffers buffers;
  RecentTilings tilings;
  ~Kept() { thread_is_ending = true; }
} kept;

/// Aligned room for `tile` after a spare line.
std::byte* staging_memory(std::vector<std::byte>& buffer, const Tile& tile) {
  const std::size_t bytes = tile.writes.offsets.size() * static_cast<std::size_t>(tile.pitch);
  buffer.resize(std::max<std::size_t>(buffer.size(), bytes + 2 * cache_line));
  void* start = buffer.data() + cache_line;
  std::size_t space = buffer.size() - cache_line;
  return static_cast<std::byte*>(std::align(cache_line, bytes, start, space));
}

void unstage(const Tile& tile, const std::byte* buffer, std::byte* destination) {
  for (const std::int64_t offset : tile.writes.offsets) {
    std::memcpy(destination + offset, buffer, tile.writes.bytes);
    buffer += tile.pitch;
  }
}

void run_tiles(const Tiling& tiling, const Plan& plan, const std::byte* source, std::byte* destination,
               Schedule schedule) {
  const std::byte* source_end = source + source_reach(plan.loops(), plan.run_bytes());
  const auto move = [&](std::int64_t begin, std::int64_t end, bool prefetches) {
    std::int64_t bytes = 0;
    Buffers temporary;
    Buffers& buffers = thread_is_ending ? temporary : kept.buffers;
    Pipeline pipeline;
    Odometer position(tiling.grid(), begin);
    for (std::int64_t index = begin; index < end; ++index) {
      const Tile& tile = tiling.tile(position);
      const std::byte* from = source + position.source();
      std::byte* to = destination + position.destination();
      std::byte* output = tile.staged ? staging_memory(buffers[schedule.streams() ? index % 2 : 0], tile) : to;
      position.advance();
      const Tile* next = index + 1 < end ? &tiling.tile(position) : nullptr;
      if (prefetches && next != nullptr) {
        pipeline.prefetch(*next, source + position.source(), destination + position.destination());
      }
      if (tile.kernel == Kernel::elements) {
        move_elements(tile, from, output, pipeline);
      } else {
        move_vectors(tile, from, source_end, output, pipeline);
      }
      pipeline.drain();
      bytes += tile.bytes;
      if (tile.staged && schedule.streams()) {
        const bool continued = next != nullptr && destination + position.destination() == to + tile.writes.bytes &&
                               next->writes.offsets == tile.writes.offsets;
        pipeline.stream(tile, output, to, continued);
      } else if (tile.staged) {
        unstage(tile, output, to);
      }
    }
    if (schedule.streams()) {
      pipeline.drain();
      finish_streaming();
    }
    return bytes;
  };
  PrefetchTrial trial(schedule.caching);
  const auto copy_range = [&](std::int64_t begin, std::int64_t end) { trial.run(begin, end, std::cref(move)); };
  parallel_for(volume(tiling.grid()), schedule.threads, std::cref(copy_range));
}

}  // namespace

void copy_tiles(const Plan& plan, const std::byte* source, std::byte* destination, Schedule schedule) {
  // Beside a large copy its tables cost nothing, and they may be large.
  if (schedule.caching != Caching::cached || thread_is_ending) {
    const bool aligned = reinterpret_cast<std::uintptr_t>(destination) % cache_line == 0;
    run_tiles(Tiling(plan, schedule.caching, aligned), plan, source, destination, schedule);
  } else {
    run_tiles(kept.tilings.find(plan), plan, source, destination, schedule);
  }
}

}  // namespace restride::cpu
