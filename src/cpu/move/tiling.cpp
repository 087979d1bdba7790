#include "cpu/move/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "cpu/machine.hpp"
#include "cpu/move/kernels.hpp"

namespace restride::cpu {
namespace {

/// A tile grows until both sides have stretches of `long_stretch` bytes, within these bounds. It stays near the size
/// of the first-level cache; a streamed one may use the second, because main memory wants the long stretches.
constexpr std::int64_t long_stretch = 1024;
constexpr std::int64_t min_tile_bytes = 16 << 10;
constexpr std::int64_t max_cached_tile_bytes = 32 << 10;
constexpr std::int64_t max_streamed_tile_bytes = 128 << 10;
constexpr std::size_t max_recent_tilings = 16;

/// One side's fastest loops, as far as the tile takes them whole, and then the part that it takes of the next.
struct Reach {
  std::int64_t bytes = 0;
  std::size_t next = 0;
  bool complete = true;
};

Reach reach(const Plan& plan, std::span<const Loop> tile, std::span<const std::size_t> fastest_first) {
  Reach result{plan.run_bytes()};
  for (const std::size_t axis : fastest_first) {
    result.bytes *= tile[axis].extent;
    if (tile[axis].extent < plan.loops()[axis].extent) {
      return {result.bytes, axis, false};
    }
  }
  return result;
}

/// Starts from one run, and keeps doubling the side whose stretch is shorter, with a bias to the source: reads
/// wait for memory and writes do not. Powers of two suit the vectors.
std::vector<Loop> choose_tile(const Plan& plan, std::int64_t max_bytes) {
  const std::span<const Loop> loops = plan.loops();
  std::vector<std::size_t> destination_order(loops.size());
  std::iota(destination_order.rbegin(), destination_order.rend(), 0);
  std::vector<std::size_t> source_order = destination_order;
  std::erase_if(source_order, [&](std::size_t axis) { return loops[axis].source_stride == 0; });
  std::ranges::sort(source_order, {}, [&](std::size_t axis) { return std::abs(loops[axis].source_stride); });

  std::vector<Loop> tile(loops.begin(), loops.end());
  for (Loop& loop : tile) {
    loop.extent = 1;
  }
  while (true) {
    const Reach read = reach(plan, tile, source_order);
    const Reach written = reach(plan, tile, destination_order);
    const Reach& shorter = !read.complete && read.bytes < 2 * written.bytes ? read : written;
    const std::int64_t bytes = plan.run_bytes() * volume(tile);
    if (written.complete || 3 * bytes > 2 * max_bytes || (shorter.bytes >= long_stretch && bytes >= min_tile_bytes)) {
      return tile;
    }
    // A sliver that doubling would leave over is taken too.
    std::int64_t& extent = tile[shorter.next].extent;
    const std::int64_t whole = loops[shorter.next].extent;
    extent = whole <= 2 * extent + extent / 2 ? whole : 2 * extent;
  }
}

/// Tiles that share cache lines of the destination should follow each other, so that those lines are written whole.
/// If none do, it is faster to follow the source.
std::vector<std::size_t> grid_order(std::span<const Loop> loops, bool aligned) {
  std::vector<std::size_t> order(loops.size());
  std::iota(order.begin(), order.end(), 0);
  // A short stride lies inside a stretch, where alignment does not matter.
  const auto keeps_alignment = [](const Loop& loop) {
    return loop.destination_stride % cache_line == 0 || loop.destination_stride < 4 * cache_line;
  };
  if (aligned && std::ranges::all_of(loops, keeps_alignment)) {
    std::ranges::sort(order, {}, [&](std::size_t axis) { return -std::abs(loops[axis].source_stride); });
  }
  return order;
}

}  // namespace

Tiling::Tiling(const Plan& plan, Caching caching, bool aligned) {
  const bool streams = caching == Caching::streamed;
  const std::span<const Loop> loops = plan.loops();
  const std::vector<Loop> full = choose_tile(plan, streams ? max_streamed_tile_bytes : max_cached_tile_bytes);
  std::vector<std::size_t> ragged_axes;
  for (const std::size_t axis : grid_order(loops, streams && aligned)) {
    const auto [extent, source_stride, destination_stride] = full[axis];
    if (loops[axis].extent % extent != 0) {
      ragged_axes.push_back(axis);
      ragged_.push_back(grid_.size());
    }
    if (extent < loops[axis].extent) {
      grid_.push_back({(loops[axis].extent - 1) / extent + 1, extent * source_stride, extent * destination_stride});
    }
  }
  for (std::size_t shape = 0; shape < std::size_t{1} << ragged_.size(); ++shape) {
    std::vector<Loop> cut = full;
    for (std::size_t bit = 0; bit < ragged_.size(); ++bit) {
      if ((shape >> bit & 1U) != 0) {
        const std::size_t axis = ragged_axes[bit];
        cut[axis].extent = loops[axis].extent % full[axis].extent;
      }
    }
    tiles_.at(shape) = Tile(cut, plan.run_bytes(), caching);
  }
}

const Tile& Tiling::tile(const Odometer& position) const {
  std::size_t shape = 0;
  for (std::size_t bit = 0; bit < ragged_.size(); ++bit) {
    shape |= static_cast<std::size_t>(position.at_last(ragged_[bit])) << bit;
  }
  return tiles_[shape];
}

const Tiling& RecentTilings::find(const Plan& plan) {
  const bool has_vectors = has_vector_kernels();
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.plan.run_bytes() == plan.run_bytes() && std::ranges::equal(entry.plan.loops(), plan.loops()) &&
           entry.has_vectors == has_vectors;
  });
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
  } else {
    if (entries_.size() == max_recent_tilings) {
      entries_.pop_back();
    }
    entries_.push_front({plan, has_vectors, Tiling(plan, Caching::cached, false)});
  }
  return entries_.front().tiling;
}

}  // namespace restride::cpu
