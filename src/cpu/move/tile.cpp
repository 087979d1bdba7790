#include "cpu/move/tile.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "cpu/machine.hpp"
#include "cpu/move/kernels.hpp"
#include "cpu/odometer.hpp"

namespace restride::cpu {
namespace {

/// Here, every list of loops starts with the fastest.
using Loops = std::vector<Loop>;

constexpr std::int64_t max_channels = 4;
/// Shorter stretches of the destination hold too few whole cache lines to be worth staging.
constexpr std::int64_t min_staged_bytes = 2 * cache_line;
/// Rows whose distance is a multiple of this compete for a few sets of the first-level cache.
constexpr std::int64_t conflict_bytes = 512;

/// Positions in the tile's list of loops. The rows are its first `row_loops`.
struct Groups {
  std::size_t row_loops = 0;
  std::vector<std::size_t> column_loops;
  std::int64_t rows = 1;
  std::int64_t columns = 1;

  [[nodiscard]] bool is_column(std::size_t axis) const { return std::ranges::count(column_loops, axis) > 0; }
  [[nodiscard]] bool is_free(std::size_t axis) const { return axis >= row_loops && !is_column(axis); }
};

bool add_row_loop(const Loops& loops, Groups& groups) {
  const std::size_t axis = groups.row_loops;
  if (axis == loops.size() || groups.is_column(axis) ||
      loops[axis].destination_stride != groups.rows * loops[0].destination_stride) {
    return false;
  }
  groups.rows *= loops[groups.row_loops++].extent;
  return true;
}

bool add_column_loop(const Loops& loops, Groups& groups, std::int64_t step) {
  for (std::size_t axis = 0; axis < loops.size(); ++axis) {
    if (groups.is_free(axis) && loops[axis].source_stride == groups.columns * step) {
      groups.column_loops.push_back(axis);
      groups.columns *= loops[axis].extent;
      return true;
    }
  }
  return false;
}

/// Rows are evenly spaced in the destination and columns in the source. The shorter group has first pick of a loop.
Groups group(const Loops& loops, std::int64_t column_step) {
  Groups groups;
  add_row_loop(loops, groups);
  const bool has_columns = column_step != 0 && add_column_loop(loops, groups, column_step);
  const auto add_column = [&] { return has_columns && add_column_loop(loops, groups, column_step); };
  while ((groups.columns < groups.rows && add_column()) || add_row_loop(loops, groups) || add_column()) {
  }
  return groups;
}

/// The smallest source stride, other than 0.
std::int64_t finest_source_stride(const Loops& loops) {
  std::int64_t finest = 0;
  for (const Loop& loop : loops) {
    if (loop.source_stride != 0 && (finest == 0 || std::abs(loop.source_stride) < std::abs(finest))) {
      finest = loop.source_stride;
    }
  }
  return finest;
}

/// Narrows `groups` to what the chosen kernel can take.
Kernel choose_kernel(const Loops& loops, std::int64_t run, std::int64_t column_step, Groups& groups) {
  if (groups.columns == 1 || std::abs(column_step) != run || loops[0].destination_stride != run ||
      !has_vector_kernels()) {
    return Kernel::elements;
  }
  if (run == 3) {
    return std::min(groups.rows, groups.columns) * run >= block_bytes ? Kernel::triples : Kernel::elements;
  }
  if (run >= block_bytes || !std::has_single_bit(static_cast<std::uint64_t>(run))) {
    return Kernel::elements;
  }
  const std::int64_t side = block_bytes / run;
  const Loop& first_column = loops[groups.column_loops[0]];
  const bool packs_rows = column_step == run && first_column.destination_stride == groups.rows * run;
  if (packs_rows && first_column.extent >= side && (groups.rows <= max_channels || groups.rows < side)) {
    groups.column_loops.resize(1);
    groups.columns = first_column.extent;
    return groups.rows <= max_channels ? Kernel::interleave : Kernel::transpose;
  }
  if (groups.columns <= max_channels && loops[0].source_stride == groups.columns * run && loops[0].extent >= side) {
    groups.row_loops = 1;
    groups.rows = loops[0].extent;
    return Kernel::split;
  }
  if (groups.rows >= side) {
    return Kernel::transpose;
  }
  return groups.rows > max_channels && groups.columns >= side ? Kernel::short_rows : Kernel::elements;
}

/// The most windows in a block with which a shuffle still beats `kernel`. The factors are fitted to random cases.
double affordable_windows(Kernel kernel, std::int64_t run, const Groups& groups) {
  const double side = static_cast<double>(block_bytes) / static_cast<double>(run);
  if (kernel == Kernel::elements) {
    return 0.6 * side;
  }
  const bool transposes = kernel == Kernel::transpose || kernel == Kernel::short_rows;
  if (!transposes || std::min(groups.rows, groups.columns) * run >= 2 * block_bytes) {
    return 0;
  }
  // A transpose moves whole squares, and is slow to start on each plane.
  const auto waste = [&](std::int64_t extent) {
    const auto filled = static_cast<double>(extent);
    return (std::ceil(filled / side) + 0.5) * side / filled;
  };
  return (run == 1 ? 2.5 : 2) * waste(groups.rows) * waste(groups.columns) - 1.5;
}

/// The offset of every index of `loops` on one side.
std::vector<std::int64_t> offsets(std::span<const Loop> loops, std::int64_t Loop::* side, std::int64_t first = 0) {
  std::vector<std::int64_t> table(static_cast<std::size_t>(volume(loops)), first);
  std::int64_t filled = 1;
  for (const Loop& loop : loops) {
    for (std::int64_t index = 1; index < loop.extent; ++index) {
      for (std::int64_t inner = 0; inner < filled; ++inner) {
        table[index * filled + inner] = table[inner] + index * (loop.*side);
      }
    }
    filled *= loop.extent;
  }
  return table;
}

/// Whether a transpose would spill past its columns, or scatter its stores over too few sets of the cache.
bool needs_buffer(const Loops& loops, std::int64_t run, const Groups& groups) {
  return groups.rows * run < block_bytes ||
         std::ranges::any_of(
             groups.column_loops,
             [&](std::size_t axis) { return loops[axis].destination_stride % (2 * conflict_bytes) == 0; });
}

/// Lays out the staging buffer like the destination without its gaps, and points the strides of `loops` into it.
void stage(Tile& tile, Loops& loops, const Groups& groups) {
  std::int64_t bytes = tile.run;
  std::size_t joined = 0;
  for (; joined < loops.size() && loops[joined].destination_stride == bytes; ++joined) {
    if (tile.kernel == Kernel::transpose && groups.is_column(joined) && bytes % conflict_bytes == 0) {
      break;
    }
    bytes *= loops[joined].extent;
  }
  if (bytes < min_staged_bytes) {
    return;
  }
  tile.staged = true;
  tile.writes = {bytes, offsets(std::span(loops).subspan(joined), &Loop::destination_stride)};
  // An odd number of cache lines spreads the stretches over every set.
  tile.pitch = (((bytes + cache_line - 1) / cache_line + 1) | 1) * cache_line;
  for (std::int64_t stride = tile.pitch; joined < loops.size(); stride *= loops[joined++].extent) {
    loops[joined].destination_stride = stride;
  }
}

void fill_tables(Tile& tile, const Loops& loops, const Groups& groups) {
  if (tile.kernel != Kernel::split) {
    tile.row_sources = offsets(std::span(loops).first(groups.row_loops), &Loop::source_stride);
  }
  Loops chosen;
  if (tile.kernel != Kernel::interleave) {
    for (const std::size_t axis : groups.column_loops) {
      chosen.push_back(loops[axis]);
    }
    tile.column_outputs = offsets(chosen, &Loop::destination_stride);
  }
  std::int64_t first_source = 0;
  if (tile.column_step < 0) {
    // Kernels read forwards, and the table does the reversal.
    first_source = (tile.columns - 1) * tile.column_step;
    tile.column_step = -tile.column_step;
    std::ranges::reverse(tile.column_outputs);
  }
  chosen.clear();
  for (std::size_t axis = loops.size(); axis-- > 0;) {
    if (groups.is_free(axis)) {
      chosen.push_back(loops[axis]);
    }
  }
  tile.planes.resize(static_cast<std::size_t>(volume(chosen)));
  Odometer position(chosen);
  for (Tile::Plane& plane : tile.planes) {
    plane = {first_source + position.source(), position.destination()};
    position.advance();
  }
}

/// Repeats the shuffle's stretch over the tile. Along a loop that it cuts, the last one overlaps the one before.
void fill_shuffle_planes(Tile& tile, const Loops& loops) {
  tile.planes.assign(1, {});
  std::int64_t part = tile.shuffle.part;
  for (const Loop& loop : std::span(loops).subspan(tile.shuffle.whole_loops)) {
    const std::size_t inner = tile.planes.size();
    tile.planes.resize(inner * static_cast<std::size_t>((loop.extent + part - 1) / part));
    std::size_t filled = inner;
    for (std::int64_t next = part; next < loop.extent; next += part) {
      const std::int64_t index = std::min(next, loop.extent - part);
      for (const Tile::Plane plane : std::span(tile.planes).first(inner)) {
        tile.planes[filled++] = {plane.source + index * loop.source_stride,
                                 plane.output + index * loop.destination_stride};
      }
    }
    part = 1;
  }
}

}  // namespace

std::string_view name_of(Kernel kernel) {
  constexpr std::array<std::string_view, 7> names{"elements",   "transpose", "short rows", "triples",
                                                  "interleave", "split",     "shuffle"};
  return names.at(static_cast<std::size_t>(kernel));
}

Stretches cover(Loops loops, std::int64_t Loop::* side, std::int64_t run) {
  std::int64_t lowest = 0;
  for (Loop& loop : loops) {
    lowest += std::min<std::int64_t>(0, loop.*side * (loop.extent - 1));
    loop.*side = std::abs(loop.*side);
  }
  std::ranges::sort(loops, {}, side);
  std::int64_t bytes = run;
  std::size_t joined = 0;
  for (; joined < loops.size() && loops[joined].*side < bytes + cache_line; ++joined) {
    bytes += loops[joined].*side * (loops[joined].extent - 1);
  }
  return {bytes, offsets(std::span(loops).subspan(joined), side, lowest)};
}

Tile::Tile(std::span<const Loop> tile_loops, std::int64_t run_bytes, Caching caching)
    : run(run_bytes), bytes(run_bytes * volume(tile_loops)), reach(source_reach(tile_loops, run_bytes)) {
  Loops loops(tile_loops.rbegin(), tile_loops.rend());
  std::erase_if(loops, [](const Loop& loop) { return loop.extent == 1; });
  column_step = finest_source_stride(loops);
  Groups groups = group(loops, column_step);
  kernel = choose_kernel(loops, run, column_step, groups);
  if (has_vector_kernels()) {
    shuffle = find_shuffle(loops, run, affordable_windows(kernel, run, groups));
    kernel = shuffle.blocks.empty() ? kernel : Kernel::shuffle;
  }
  if (caching != Caching::cached) {
    reads = cover(loops, &Loop::source_stride, run);
  }
  if (caching == Caching::prefetched) {
    overwrites = cover(loops, &Loop::destination_stride, run);
    if (kernel == Kernel::interleave || kernel == Kernel::split || kernel == Kernel::shuffle) {
      skip_needless_prefetches();
    }
  }
  if (caching == Caching::streamed || (kernel == Kernel::transpose && needs_buffer(loops, run, groups))) {
    stage(*this, loops, groups);
  }
  if (kernel == Kernel::shuffle) {
    fill_shuffle_planes(*this, loops);
    return;
  }
  if (kernel == Kernel::transpose && !staged && groups.rows * run < block_bytes) {
    // It would store past the end of a column.
    kernel = groups.rows > max_channels ? Kernel::short_rows : Kernel::elements;
  }
  if (kernel == Kernel::elements && groups.rows < element_strip && groups.rows * groups.columns < 4 * element_strip) {
    groups = group(loops, 0);  // Tiny planes are slower than one long gather.
  }
  rows = groups.rows;
  columns = groups.columns;
  row_step = loops.empty() ? run : loops[0].destination_stride;
  fill_tables(*this, loops, groups);
}

void Tile::skip_needless_prefetches() {
  if (std::ssize(reads.offsets) + std::ssize(overwrites.offsets) <= max_channels + 1) {
    reads = overwrites = {};
  }
}

}  // namespace restride::cpu
