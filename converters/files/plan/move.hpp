#pragma once

#include <cstddef>
#include <vector>

#include "files/model/box.hpp"
#include "restride/layout.hpp"

namespace restride::files {

/// Where the elements of one array go. Both sides are dense. Its axes are those of the stored shapes, split as finely
/// as either side needs, and without those of extent 1.
class Move {
 public:
  Move() = default;
  /// `permutation` has, for each axis of the destination, its axis in `shape` or -1. `flipped` is by axis of `shape`,
  /// or empty. Throws `unsupported` if it would rearrange more than `max_rank` axes.
  Move(const Extents& shape, const std::vector<int>& permutation, const std::vector<bool>& flipped = {});
  [[nodiscard]] static Move identity(const Extents& shape);

  [[nodiscard]] const Extents& source_shape() const noexcept { return shape_; }
  [[nodiscard]] Extents destination_shape() const { return permute(shape_); }
  /// For each axis of the destination, that of the source.
  [[nodiscard]] const std::vector<std::size_t>& order() const noexcept { return order_; }
  [[nodiscard]] bool flips(std::size_t source_axis) const { return flipped_[source_axis]; }
  /// How many of the slowest axes stay as they are.
  [[nodiscard]] std::size_t kept_axes() const;
  [[nodiscard]] bool rearranges() const { return kept_axes() < shape_.size(); }

  /// Values by source axis, put in the destination's order; and the reverse.
  [[nodiscard]] Extents permute(const Extents& values) const;
  [[nodiscard]] Extents unpermute(const Extents& values) const;
  [[nodiscard]] Box to_destination(const Box& box) const;
  [[nodiscard]] Box to_source(const Box& box) const;

  /// The dense buffer of a box with these extents, by source axis: as it is read, and as it is written.
  [[nodiscard]] Window source_window(const Extents& count) const;
  [[nodiscard]] Layout destination_layout(const Extents& count) const;

 private:
  [[nodiscard]] Box mirrored(Box box) const;

  Extents shape_;
  std::vector<std::size_t> order_;
  std::vector<bool> flipped_;
};

/// Letters for axes that have no names.
[[nodiscard]] Axes placeholder_axes(std::size_t rank);

}  // namespace restride::files
