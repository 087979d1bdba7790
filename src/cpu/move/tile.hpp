// One tile of a copy, as tables that a kernel follows without any index arithmetic.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "cpu/move/shuffle.hpp"
#include "cpu/schedule.hpp"
#include "plan/plan.hpp"

namespace restride::cpu {

enum class Kernel {
  elements,    ///< Any tile, a run at a time.
  transpose,   ///< Square blocks of 1-, 2-, 4- or 8-byte runs.
  short_rows,  ///< The same, with 5 rows or more but less than a block of them, wherever the columns go.
  triples,     ///< Square blocks of 3-byte runs.
  interleave,  ///< 2 to 4 rows, packed in the output.
  split,       ///< 2 to 4 columns, packed in the source.
  shuffle,     ///< In each plane, a stretch of the output whose bytes lie in a few blocks of the source.
};

[[nodiscard]] std::string_view name_of(Kernel kernel);

/// Stretches of memory of one length.
struct Stretches {
  std::int64_t bytes = 0;
  std::vector<std::int64_t> offsets;
};

/// Covers one side of `loops` in rising order, bridging gaps that are shorter than a cache line.
[[nodiscard]] Stretches cover(std::vector<Loop> loops, std::int64_t Loop::* side, std::int64_t run);

/// A tile is a stack of planes. In each, the run at (row, column) moves
///
///     from  plane.source + row_sources[row] + column * column_step
///     to    plane.output + column_outputs[column] + row * row_step.
///
/// Rows and columns may each stand for several loops, which is how short or odd axes still fill whole vectors.
/// The output is a staging buffer if `staged`, and else the destination.
struct Tile {
  struct Plane {
    std::int64_t source = 0;
    std::int64_t output = 0;
  };

  Tile() = default;
  /// `loops` are a plan's, cut down to the tile's extents.
  Tile(std::span<const Loop> loops, std::int64_t run_bytes, Caching caching);

  /// For a tile whose stretches are each taken in order: if they are few, the processor prefetches them by itself.
  void skip_needless_prefetches();

  Kernel kernel = Kernel::elements;
  std::int64_t run = 0;
  std::int64_t bytes = 0;
  std::int64_t reach = 0;  ///< The distance to just past its last byte in the source.
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t row_step = 0;
  std::int64_t column_step = 0;
  std::vector<std::int64_t> row_sources;     ///< Empty for `split`, where the rows follow each other.
  std::vector<std::int64_t> column_outputs;  ///< Empty for `interleave`, where the columns follow each other.
  std::vector<Plane> planes;
  Shuffle shuffle;  ///< For `shuffle`, in place of the rows and columns.

  Stretches reads;       ///< What to prefetch from the source. Empty under `Caching::cached`.
  Stretches overwrites;  ///< The same for the destination. Only for `Caching::prefetched`.
  bool staged = false;
  Stretches writes;        ///< If staged: where the buffer's contents go in the destination.
  std::int64_t pitch = 0;  ///< Their distance in the buffer, which leaves a spare cache line after each.
};

}  // namespace restride::cpu
