// Describes a box to a `Pipeline`, which prefetches and streams while the kernels work.
#pragma once

#include <cstdint>

#include "cpu/move/tile.hpp"
#include "plan/fused_plan.hpp"

namespace restride::cpu {

/// The offset on one side of each index of `loops` that is not padding. The first loop is the fastest.
std::vector<std::int64_t> filled_offsets(std::span<const FusedLoop> loops, std::int64_t FusedLoop::* side);

/// Covers the elements of `loops` on one side, for prefetching.
Stretches cover(std::span<const FusedLoop> loops, std::int64_t FusedLoop::* side, std::int64_t element_size);

/// If the destination of `box` has long stretches, sets `traffic.writes`, and points `box` at a buffer for them
/// instead.
void plan_writes(Tile& traffic, Part& box, std::int64_t element_size);

}  // namespace restride::cpu
