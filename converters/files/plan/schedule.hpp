#pragma once

#include <cstdint>
#include <optional>

#include "files/model/reader.hpp"
#include "files/plan/move.hpp"

namespace restride::files {

/// How an array goes through buffers of a limited size: a tile at a time, in one pass or two. When the slowest axis
/// changes, tiles are cut so that both files are accessed in long runs.
struct Schedule {
  /// By source axis.
  Extents tile;
  /// Whether tiles are cut and ordered as the source is stored, rather than the destination.
  bool source_leads = false;
  /// If no tile suits both sides, the first pass writes to a scratch file. The second reads these tiles from it, which
  /// are by destination axis.
  std::optional<Extents> second_tile{};
};

/// `capacity` is the bytes of one buffer. Chunks are by the axes of `move`, on their own side.
[[nodiscard]] Schedule plan_schedule(const Move& move, const Access& source, const Access& destination,
                                     std::int64_t element_size, std::int64_t capacity);

/// A tile of at most `capacity` bytes, or one element, that suits `access` when it is the only side.
[[nodiscard]] Extents natural_tile(const Extents& shape, const Access& access, std::int64_t element_size,
                                   std::int64_t capacity);

/// Those tiles, a chunk at a time where a chunk is larger.
[[nodiscard]] Tiling natural_tiling(const Extents& shape, const Access& access, std::int64_t element_size,
                                    std::int64_t capacity);

}  // namespace restride::files
