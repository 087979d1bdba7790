#pragma once

#include <set>

#include "files/plan/move.hpp"
#include "files/stream/split_shape.hpp"

namespace restride::files {

/// The tiles of a move's destination that are worth visiting, where most of an array was never written.
class SparseTiles {
 public:
  /// Each tile is whole chunks of `destination`, which is by the axes of `shape`.
  SparseTiles(const Extents& shape, const Access& destination, std::int64_t element_size);

  /// Adds those that `move` puts written elements of `array` into, seen through `source`. Returns false if there are
  /// too many for it to pay, or they cannot be told.
  [[nodiscard]] bool add_written(Reader& reader, std::size_t array, const SplitShape& source, const Move& move);
  /// Adds one that holds nothing written, and so stands for all the others.
  void add_unwritten();

  [[nodiscard]] const Grid& grid() const noexcept { return grid_; }
  /// How many chunks were written, and how often a tile meets one.
  [[nodiscard]] std::int64_t chunks() const noexcept { return chunks_; }
  [[nodiscard]] std::int64_t visits() const noexcept { return visits_; }
  [[nodiscard]] std::vector<std::int64_t> numbers() const { return {numbers_.begin(), numbers_.end()}; }

 private:
  Grid grid_;
  std::set<std::int64_t> numbers_;
  std::int64_t chunks_ = 0;
  std::int64_t visits_ = 0;
};

}  // namespace restride::files
