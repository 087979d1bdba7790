#pragma once

#include <optional>
#include <vector>

#include "files/model/writer.hpp"
#include "files/plan/move.hpp"

namespace restride::files {

/// One pass over an array.
struct Leg {
  Tiling tiling;
  /// Whether the tiles are by the axes of the source, rather than the destination.
  bool source_leads = false;
  /// The tiles to visit, if not all.
  std::optional<std::vector<std::int64_t>> numbers{};

  [[nodiscard]] std::int64_t size() const { return numbers ? std::ssize(*numbers) : tiling.size(); }
  /// It may be empty.
  [[nodiscard]] Box operator[](std::int64_t item) const { return tiling[numbers ? (*numbers)[item] : item]; }
  [[nodiscard]] std::int64_t elements() const;
  /// The first item of part number `part` of `parts`, no two of which share a chunk.
  [[nodiscard]] std::int64_t first_of(std::int64_t part, std::int64_t parts) const;
};

/// How an array gets from a reader to a writer: in one pass, or in two through a temporary copy.
struct Route {
  Leg first;
  std::optional<Leg> second{};
  std::int64_t scratch_bytes = 0;
};

/// For an array that has bytes. `writing` and `fills_unwritten` are the writer's, and `capacity` is the bytes of one
/// tile. It reads no element, and equal arguments give equal routes.
[[nodiscard]] Route plan_route(Reader& reader, const ArrayPlan& plan, const Move& move, Access writing,
                               bool fills_unwritten, std::int64_t capacity);

}  // namespace restride::files
