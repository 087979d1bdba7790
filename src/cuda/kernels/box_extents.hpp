#pragma once

#include <array>

#include "cuda/kernels/problem.hpp"

namespace restride::cuda {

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
