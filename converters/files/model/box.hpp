#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace restride::files {

using Extents = std::vector<std::int64_t>;

/// A part of an array: a range on each axis of its stored shape. Its buffer holds it densely, last axis fastest.
struct Box {
  Extents start;
  Extents count;

  [[nodiscard]] static Box whole(const Extents& shape) { return {Extents(shape.size()), shape}; }
  [[nodiscard]] std::int64_t elements() const noexcept;
};

[[nodiscard]] std::int64_t product(std::span<const std::int64_t> extents) noexcept;

/// In elements, last axis fastest.
[[nodiscard]] Extents dense_strides(const Extents& shape);

/// Boxes of the extents `tile` that cover `shape`, numbered with the last axis fastest. Those at an edge are smaller.
struct Grid {
  Extents shape;
  Extents tile;

  [[nodiscard]] std::int64_t size() const noexcept;
  [[nodiscard]] Box operator[](std::int64_t number) const;
  /// The number of the box that holds the element at `index`.
  [[nodiscard]] std::int64_t number_at(const Extents& index) const;
};

/// The tiles of a grid, taken a block at a time, so that a chunk that is larger than a tile is done before the next.
struct Tiling {
  Extents shape;
  Extents tile;
  Extents block{};  ///< Empty means `tile`.

  [[nodiscard]] std::int64_t tiles_in_block() const noexcept { return block.empty() ? 1 : Grid{block, tile}.size(); }
  [[nodiscard]] std::int64_t size() const noexcept {
    return Grid{shape, block.empty() ? tile : block}.size() * tiles_in_block();
  }
  /// In a block at an edge, some are empty.
  [[nodiscard]] Box operator[](std::int64_t number) const;
};

/// Some count is 0 if they do not meet.
[[nodiscard]] Box intersection(Box box, const Box& other);

/// Calls `visit(first, count)`, in elements and in rising order, for each contiguous run of `box` within `shape`.
void for_each_run(std::span<const std::int64_t> shape, const Box& box,
                  const std::function<void(std::int64_t, std::int64_t)>& visit);

/// The few boxes that, one after the other, hold `count` consecutive elements of `shape` from number `first`.
[[nodiscard]] std::vector<Box> boxes_of_range(std::span<const std::int64_t> shape, std::int64_t first,
                                              std::int64_t count);

/// Visits the part of `box` in each chunk, in the order of the chunks; or all of it, if `chunk` is empty.
void for_each_piece(const Box& box, const Extents& chunk, const std::function<void(const Box&)>& visit);

}  // namespace restride::files
