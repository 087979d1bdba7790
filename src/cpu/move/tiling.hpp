#pragma once

#include <array>
#include <list>
#include <span>
#include <vector>

#include "cpu/move/tile.hpp"
#include "cpu/odometer.hpp"

namespace restride::cpu {

/// Cuts a copy into tiles that fit the cache and are long stretches of memory on both sides.
class Tiling {
 public:
  /// `aligned` tells whether the destination starts on a cache line.
  Tiling(const Plan& plan, Caching caching, bool aligned);

  /// Loops over the tiles.
  [[nodiscard]] std::span<const Loop> grid() const { return grid_; }
  /// The tile at a position in `grid()`.
  [[nodiscard]] const Tile& tile(const Odometer& position) const;

 private:
  std::vector<Loop> grid_;
  /// The grid's loops whose last tile is short. Each side of the copy cuts one loop, so there are at most two.
  std::vector<std::size_t> ragged_;
  /// Bit i of the index is set for the short tile of `ragged_[i]`.
  std::array<Tile, 4> tiles_;
};

/// The tilings of the last few copies that fit the cache. Making one takes as long as moving some 10 KB, and
/// programs repeat their copies.
class RecentTilings {
 public:
  /// Makes the tiling if it is not there. The result lasts until the next call.
  [[nodiscard]] const Tiling& find(const Plan& plan);

 private:
  struct Entry {
    Plan plan;
    bool has_vectors;
    Tiling tiling;
  };
  std::list<Entry> entries_;  ///< The latest first.
};

}  // namespace restride::cpu
