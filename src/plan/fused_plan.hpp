#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "plan/value_map.hpp"

namespace restride {

/// One loop of a fused copy. Strides count elements, since the two sides' differ in size.
struct FusedLoop {
  std::int64_t extent = 1;
  std::int64_t filled = 1;         ///< The indices from here on are padding, and read nothing.
  std::int64_t source_stride = 0;  ///< Of any sign, or 0.
  std::int64_t destination_stride = 0;
  std::int64_t channel_step = 0;  ///< Through `ValueMap::coefficients()`, of any sign. 0 if there are fewer than two.

  [[nodiscard]] bool pads() const noexcept { return filled < extent; }
};

/// A box of the destination. For each index `i` of the loops, the element at `destination_offset + sum(i *
/// destination_stride)` gets the fill if `zeros` is set or any `i` is padding. Otherwise it gets the value at
/// `source_offset + sum(i * source_stride)`, mapped with the coefficients at `channel + sum(i * channel_step)`.
/// Offsets count elements from each side's first one.
struct Part {
  /// By falling destination stride, which is positive. Each extent is at least 2, and each `filled` at least 1. There
  /// are at most `max_rank`, and none for a single element.
  std::vector<FusedLoop> loops;
  std::int64_t source_offset = 0;
  std::int64_t destination_offset = 0;
  std::int64_t channel = 0;
  bool zeros = false;

  /// Establishes the above, and merges loops where that keeps every offset and channel. A loop that pads must ascend.
  void simplify();
  /// The elements written.
  [[nodiscard]] std::int64_t size() const noexcept;
  [[nodiscard]] bool pads() const noexcept;
  /// The move of the elements that are not padding, without the part's offsets, for the kernels of plain copies.
  [[nodiscard]] Plan plain(std::int64_t element_size) const;
};

/// Before an index of one of a part's loops.
struct Cut {
  std::ptrdiff_t loop;
  std::int64_t index;
};

/// Cuts a part, and the parts that this gives, for as long as `choose` names a place.
std::vector<Part> split_while(const Part& part, const std::function<std::optional<Cut>(const Part&)>& choose);

/// Padding within so many elements, and 256 bytes, is written with the elements that it shares its cache lines with.
inline constexpr std::int64_t max_pixel_elements = 128;

/// A copy that casts, normalises, pads or has a blocked side. Immutable, and the same for every device.
///
/// Its parts write each stored element of the destination once, in any order. Padding that lies outside a pixel has
/// parts of its own. A block that is partly filled takes a few more, or many if neither block size divides the other.
class FusedPlan {
 public:
  /// Matches axes by letter. Throws as `Plan` and `ValueMap` do, and if the extents differ other than by the pads.
  FusedPlan(const Layout& source, DType from, const Layout& destination, DType to, const Transform& transform);

  [[nodiscard]] const ValueMap& values() const noexcept { return values_; }
  /// None if the destination is empty.
  [[nodiscard]] std::span<const Part> parts() const noexcept { return parts_; }

  /// What happens to the values, then each part with a line per loop.
  [[nodiscard]] std::string to_string() const;

 private:
  ValueMap values_;
  std::vector<Part> parts_;
};

/// The extents of `source` after `pads`. Throws if one would shorten its axis, or an axis is named twice.
std::vector<std::int64_t> padded_extents(const Layout& source, std::span<const Pad> pads);

}  // namespace restride
