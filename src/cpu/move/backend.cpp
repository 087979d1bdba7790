#include "cpu/move/backend.hpp"

#include "cpu/move/row_copy.hpp"
#include "cpu/move/tiled_copy.hpp"
#include "cpu/move/tiling.hpp"

namespace restride::cpu {
namespace {

/// With fewer runs than this, building a tile's tables costs more than it saves.
constexpr std::int64_t min_tiled_runs = 64;

bool needs_tiles(const Plan& plan, Caching caching) {
  if (plan.bytes() / plan.run_bytes() < min_tiled_runs) {
    return false;
  }
  // Longer runs use their cache lines well in any order. Main memory wants longer ones still: the processor is slow
  // to start prefetching each, and a line that a run only partly covers cannot be streamed.
  return plan.run_bytes() < (caching == Caching::cached ? 256 : 4096);
}

}  // namespace

void copy(const Plan& plan, const std::byte* source, std::byte* destination, int threads) {
  copy(plan, source, destination, schedule_for(2 * plan.bytes(), threads));
  note_end(2 * plan.bytes());
}

std::string kernel_name(const Plan& plan, Schedule schedule) {
  if (!needs_tiles(plan, schedule.caching)) {
    return "rows";
  }
  const Tiling tiling(plan, schedule.caching, true);
  return std::string(name_of(tiling.tile(Odometer(tiling.grid())).kernel));
}

void copy(const Plan& plan, const std::byte* source, std::byte* destination, Schedule schedule) {
  if (plan.bytes() == 0) {
    return;
  }
  source += plan.source_offset();
  destination += plan.destination_offset();
  if (needs_tiles(plan, schedule.caching)) {
    copy_tiles(plan, source, destination, schedule);
  } else {
    copy_rows(plan, source, destination, schedule);
  }
}

}  // namespace restride::cpu
