#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include "restride/format.hpp"

namespace restride {

/// A list of extents or strides, as a parameter only: it refers to a braced list, array, vector or span.
class Integers : public std::span<const std::int64_t> {
 public:
  Integers(std::initializer_list<std::int64_t> values) : span(values.begin(), values.size()) {}
  template <class Range>
    requires std::is_convertible_v<const Range&, std::span<const std::int64_t>>
  Integers(const Range& values) : span(values) {}
};

/// `start:stop:step` as in Python: negative bounds count from the end, and bounds are clamped to the axis.
struct Slice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};

struct Window;

/// A letter, an extent and a signed stride per axis. Strides count elements. A value that uses no heap, and whose
/// element count and every offset fit in 64 bits.
///
/// A blocked layout keeps its logical axes and extents, but has no strides: asking for them throws `unsupported`, and
/// so does an operation that would cut, flip, merge or repeat the blocked axis. `storage()` has the strides. A
/// typed `View`, the C API and `Order::slowest_first` refuse it too, so that nothing reads blocked memory as plain.
class RESTRIDE_API Layout {
 public:
  /// A scalar: no axes and one element.
  Layout() = default;
  Layout(const Axes& axes, Integers extents, Integers strides);
  /// Dense in `format`. The extents are listed in the order of the format's axes.
  Layout(const Format& format, Integers extents);

  [[nodiscard]] const Axes& axes() const noexcept { return axes_; }
  [[nodiscard]] int rank() const noexcept { return axes_.rank(); }
  [[nodiscard]] std::span<const std::int64_t> extents() const noexcept { return {extents_.data(), count()}; }
  [[nodiscard]] std::span<const std::int64_t> strides() const {
    if (block_) {
      refuse_block("give strides for");
    }
    return {strides_.data(), count()};
  }
  [[nodiscard]] std::int64_t extent(char axis) const { return extents_[axes_.position(axis)]; }
  [[nodiscard]] std::int64_t stride(char axis) const { return strides()[axes_.position(axis)]; }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const noexcept { return size_; }
  /// The same, with the spare lanes of a blocked layout.
  [[nodiscard]] std::int64_t stored_size() const noexcept { return stored_size_; }
  /// The lowest and highest offset of any stored element from the first one. Both are 0 if the layout is empty.
  [[nodiscard]] std::int64_t min_offset() const noexcept { return min_offset_; }
  [[nodiscard]] std::int64_t max_offset() const noexcept { return max_offset_; }

  /// Whether the elements fill one block, ascending in `order`. Axes of extent 1 fit anywhere, so several orders may
  /// be true, and an empty layout is dense in all. Throws unless `order` has this layout's letters.
  [[nodiscard]] bool is_dense(const Order& order) const;
  /// One order that sorts the axes by falling absolute stride: row-major if that does, else column-major if that does.
  /// If the layout is dense in any order, it is dense in this one.
  [[nodiscard]] Order memory_order() const;
  /// Whether it is certain that no two indices share an offset.
  [[nodiscard]] bool is_unique() const;

  /// The same elements with the subscripts in another order.
  [[nodiscard]] Layout view(const Axes& axes) const;
  /// As `view`, but adds the axes that only `axes` has, with extent 1, and drops those of extent 1 that it lacks.
  [[nodiscard]] Layout conform(const Axes& axes) const;
  /// Gives the axes new letters, position by position.
  [[nodiscard]] Layout rename(const Axes& axes) const;
  [[nodiscard]] Window slice(char axis, const Slice& range) const;
  [[nodiscard]] Window flip(char axis) const;
  /// Replaces `axis` by `parts`, slowest first. One of `extents` may be -1. Keeps every offset.
  [[nodiscard]] Layout split(char axis, const Axes& parts, Integers extents) const;
  /// Replaces `parts`, slowest first, by one axis where the leftmost of them stood. Keeps every offset, and throws
  /// `copy_required` if no single stride can.
  [[nodiscard]] Layout merge(const Axes& parts, char axis) const;
  /// Repeats an axis of extent 1 with stride 0. An axis that is not there is added in front.
  [[nodiscard]] Layout broadcast(char axis, std::int64_t extent) const;
  /// Adds an axis of extent 1 at `position`; a negative one counts from the end, so -1 appends.
  [[nodiscard]] Layout add_axis(char axis, int position = 0) const;
  /// Drops an axis of extent 1.
  [[nodiscard]] Layout drop_axis(char axis) const;

  [[nodiscard]] Block block() const noexcept { return block_; }
  /// A blocked layout as a plain one with one more axis, spare lanes included. The blocked axis counts blocks, and the
  /// lanes come last, under the letter V or the next free one. A plain layout is its own storage.
  [[nodiscard]] Layout storage() const;
  /// Undoes `storage`: takes the last axis as the lanes of `axis`, of which the first `extent` indices are elements.
  /// -1 stands for all of them. Throws unless `extent` ends in the last block.
  [[nodiscard]] Layout as_blocked(char axis, std::int64_t extent = -1) const;

  /// `NCHW@NHWC (2, 3, 4, 5)` if dense, else `NCHW (2, 3, 4, 5) strides (120, 1, 30, 3)`.
  [[nodiscard]] std::string to_string() const;

  friend bool operator==(const Layout&, const Layout&) = default;

 private:
  [[nodiscard]] std::size_t count() const noexcept { return static_cast<std::size_t>(rank()); }
  void set_extents(Integers extents);
  void measure_offsets();
  [[noreturn]] void refuse_block(std::string_view action) const;
  [[nodiscard]] bool is_dense_with_blocks(const Order& order) const;
  /// The plain layout of the blocks' first lanes. Refuses `action` if the blocked axis is among `touched`.
  [[nodiscard]] Layout blocks(std::string_view action = {}, const Axes& touched = {}) const;
  /// Undoes `blocks`, after an operation that left the blocked axis as it was, under the letter `axis`.
  [[nodiscard]] Layout with_lanes(const Layout& blocks, char axis) const;

  Axes axes_;
  std::array<std::int64_t, max_rank> extents_{};
  std::array<std::int64_t, max_rank> strides_{};
  Block block_;  ///< The stride of its axis is that of whole blocks.
  std::int64_t lane_stride_ = 0;
  std::int64_t size_ = 1;
  std::int64_t stored_size_ = 1;
  std::int64_t min_offset_ = 0;
  std::int64_t max_offset_ = 0;
};

/// A layout whose first element lies `offset` elements from that of the layout it was made from.
struct Window {
  Layout layout;
  std::int64_t offset = 0;
};

}  // namespace restride
