#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "files/model/reader.hpp"

namespace restride::files {

/// A stored shape, seen through the axes of a `Move`: without extents of 1, and with some axes split into several.
class SplitShape {
 public:
  /// No extent is 0.
  SplitShape(Extents stored, Extents split);

  /// The same access, with a chunk that is by split axis.
  [[nodiscard]] Access translate(const Access& access) const;
  /// For each stored axis, the product of the extents of its parts.
  [[nodiscard]] Extents merged(const Extents& extents) const;
  /// Calls `visit` for the boxes of the stored shape that, one after the other, hold the elements of `box`.
  void for_each_stored(const Box& box, const std::function<void(const Box&)>& visit) const;

  /// The smallest box of the split shape that holds `stored`.
  [[nodiscard]] Box around(const Box& stored) const;

  /// Fills `buffer` with `box` of the split shape.
  void read(Reader& reader, std::size_t array, const Box& box, std::byte* buffer) const;

 private:
  Extents stored_;
  Extents split_;
  /// Stored axis `i` is the split axes from `bounds_[i]` up to `bounds_[i + 1]`.
  std::vector<std::size_t> bounds_{0};
};

}  // namespace restride::files
