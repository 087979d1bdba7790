#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "cpu/fused/pixel_pad.hpp"
#include "cpu/move/tile.hpp"
#include "plan/fused_plan.hpp"

namespace restride::cpu {

/// Repeats the bits of an element of 1, 2, 4 or 8 bytes over memory that starts with such an element. 0 suits any size.
void fill_memory(std::byte* memory, std::int64_t bytes, std::uint64_t fill, std::int64_t element_size);

/// Writes the fill over a box of the destination.
class BoxFill {
 public:
  BoxFill(const Part& box, std::int64_t element_size, std::uint64_t fill);

  [[nodiscard]] std::int64_t size() const;
  /// Fills the box's elements from `begin` to `end`, counted without its gaps.
  void run(std::byte* destination, std::int64_t begin, std::int64_t end) const;

 private:
  std::vector<Loop> loops_;
  std::int64_t element_size_;
  std::uint64_t fill_;
  std::int64_t run_ = 1;  // In elements.
};

/// Moves a box that fits the cache, with the kernels of plain copies, and fills its padding. Made once, run often.
class BoxMove {
 public:
  /// Loops may come in any order, and descend on either side.
  BoxMove(const Part& box, std::int64_t element_size, std::uint64_t fill = 0);

  [[nodiscard]] std::string_view kernel_name() const { return pixels_ ? "pad pixels" : name_of(tile_.kernel); }
  /// The size of the `staging` that `run` needs, which is aligned to a cache line.
  [[nodiscard]] std::int64_t staging_bytes() const;
  void run(const std::byte* source, std::byte* destination, std::byte* staging, Pipeline& pipeline) const;

 private:
  std::optional<PixelPad> pixels_;  ///< If so, it does everything.
  Tile tile_;
  std::optional<BoxFill> padding_;
  std::int64_t source_offset_ = 0;
  std::int64_t destination_offset_ = 0;
  std::int64_t source_reach_ = 0;
};

}  // namespace restride::cpu
