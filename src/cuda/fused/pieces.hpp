#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "cuda/move/problem.hpp"
#include "plan/fused_plan.hpp"

namespace restride::cuda {

/// A part bound to its pointers, which are those that its offsets count from.
struct Piece {
  Part part;
  const std::byte* source;
  std::byte* destination;
  std::int64_t source_size;  ///< Of an element.
  std::int64_t destination_size;
  std::uint64_t fill = 0;  ///< The bits of an element of padding.

  [[nodiscard]] const std::byte* first_source() const { return source + part.source_offset * source_size; }
  [[nodiscard]] std::byte* first_destination() const {
    return destination + part.destination_offset * destination_size;
  }
  /// The part's loops with strides in bytes, innermost first.
  [[nodiscard]] std::vector<FusedLoop> byte_loops() const;
  /// The offsets from `first_source()` of the lowest byte that is read, and of the one after the highest.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> source_bounds() const;
  /// Whether each element starts at a multiple of its size.
  [[nodiscard]] bool aligned() const;
  [[nodiscard]] std::uint64_t repeated_fill() const;
  /// The same move of bits, as one of aligned words of up to 8 bytes. With a fill other than 0, those are its elements.
  [[nodiscard]] Piece in_words() const;
};

/// The coefficients that a part uses.
struct ChannelRange {
  explicit ChannelRange(const Part& part);

  std::int64_t first;
  std::int64_t count = 1;
};

/// Cuts a part until each has at most so many elements, and a channel range of at most so many.
std::vector<Part> cut_for_launches(const Part& part, std::int64_t max_elements, std::int64_t max_channels);

/// A plain copy as a piece.
Piece as_piece(Problem problem);
/// Whether it reverses the few narrow channels of packed pixels, such as BGR to RGB. The direct kernel would move it an
/// element at a time.
bool reverses_channels(const Problem& problem);

}  // namespace restride::cuda
