#pragma once

#include <array>

#include "cuda/move/problem.hpp"

namespace restride::cuda {

/// What suits a unit's width. These did best in a search over 400 random cases on an H100.
struct BoxTuning {
  static constexpr BoxTuning of(std::int64_t unit) {
    return unit == 1 ? BoxTuning{24 << 10, 3, 4} : unit == 2 ? BoxTuning{24 << 10, 1, 3} : BoxTuning{16 << 10, 2, 2};
  }

  std::int64_t box_bytes;
  std::int64_t aspect;  ///< How many times as long a destination row is as a source row.
  std::int64_t words_per_lane;
};

/// How much of each loop a box takes.
struct BoxExtents {
  /// A box of about `budget` bytes, with long rows on both sides.
  /// The problem's runs must be single units.
  BoxExtents(const Problem& problem, std::int64_t budget);

  /// From one box to the next along a loop.
  [[nodiscard]] std::int64_t step(int loop) const { return size[loop] - (loop == seam ? overlap : 0); }

  std::array<std::int64_t, max_loops> size{};
  /// The loop along which boxes cut the destination's rows, and by how much of it they overlap.
  int seam = -1;
  std::int64_t overlap = 0;
  /// The loops from fastest to slowest on each side. Those that repeat the source come last there.
  std::array<int, max_loops> source_order{};
  std::array<int, max_loops> destination_order{};
};

}  // namespace restride::cuda
