#pragma once

#include <optional>

#include "cuda/fused/pieces.hpp"
#include "cuda/fused/wheel.hpp"

namespace restride::cuda {

/// A piece cut into tiles, for a destination with contiguous rows. Elements must be aligned, but nothing else.
///
/// A destination *row* is a *line* of *pixels*. A pixel is the few innermost loops, perhaps padded, or one element.
/// A tile takes a part of the line, of several rows. Its source is fetched in aligned chunks into shared memory, where
/// each byte keeps its address modulo 16, so that an element's place there is linear in its indices.
///
/// A sector that two blocks write is slow. So a tile's part of a row ends with a sector, and it fetches a few more
/// pixels to reach there.
struct TileShape {
  static constexpr int max_pixel_loops = 3;
  static constexpr int max_row_loops = 3;
  /// Shared memory starts with any coefficients, and then a word for each element of a pixel and of one more group.
  static constexpr std::int32_t max_coefficient_bytes = 2048;

  /// Empty if the piece is not of that kind.
  static std::optional<TileShape> fit(const Piece& piece, bool has_coefficients);

  /// A loop within a tile.
  struct Edge {
    Divisor count;
    std::int32_t shared = 0;
    std::uint32_t channel = 0;
    std::uint32_t filled = 0;
    std::int64_t global = 0;
  };

  template <int Capacity>
  struct Edges {
    void add(const Edge& edge) {
      list[count++] = edge;
      size *= edge.count.value();
    }

    Edge list[Capacity];
    int count = 0;
    std::uint32_t size = 1;
  };

  const std::byte* source = nullptr;
  std::byte* destination = nullptr;
  std::int64_t source_begin = 0;  ///< The offsets between which the source may be read.
  std::int64_t source_end = 0;
  std::uint64_t fill = 0;  ///< The padding, repeated.
  std::uint32_t first_channel = 0;
  int zeros = 0;  ///< This and the next are flags, in words that an instruction can take as its operand.
  int pads = 0;

  /// From block to tile: along the line, along the slowest loop of the rows, and then the others.
  Wheel wheels[max_loops + 2];
  int wheel_count = 2;
  std::uint32_t length = 0;      ///< The elements that a tile takes of a row,
  std::uint32_t row_length = 0;  ///< and that the whole row has.
  std::uint32_t all_rows = 0;    ///< Those of all tiles along the second wheel.
  std::uint32_t seam_mask = 0;   ///< Of the addresses within a sector, or 0 if no pixels are fetched to reach its end.

  // A stretch is contiguous in the source, but for small gaps.
  Edges<max_pixel_loops + 1 + max_row_loops> stretches;
  Divisor stretch_lanes;
  std::int32_t stretch_low = 0;  ///< From the first element of a stretch to its lowest byte.
  std::int32_t stretch_bytes = 0;
  std::int32_t data_offset = 0;  ///< The tile's lowest stretch starts here, or up to 15 bytes further.

  Edges<max_pixel_loops> pixel;
  Divisor pixel_size;
  Edge line;
  Edges<max_row_loops> rows;
  /// A thread's groups are whole pixels apart in one row. Threads count a few lanes, then the rows, then other lanes.
  Divisor near_lanes;
  Divisor row_count;
  std::uint32_t items = 0;
  std::int32_t jump = 0;     ///< From a thread's group to its next, in elements,
  std::int32_t advance = 0;  ///< and in shared memory.
  /// A lane reads its group's element `i ^ (lane >> twist_shift)` at turn i, which spreads a warp over the banks.
  std::uint32_t twist_shift = 0;

  std::uint32_t blocks = 1;
  std::uint32_t shared_bytes = 0;
};

}  // namespace restride::cuda
