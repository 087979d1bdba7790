#include "files/stream/route.hpp"

#include <algorithm>

#include "files/plan/recast.hpp"
#include "files/plan/schedule.hpp"
#include "files/stream/sparse_tiles.hpp"

namespace restride::files {
namespace {

/// Decoding each chunk this often costs about what a temporary copy does.
constexpr std::int64_t tolerable_decodes = 3;

Leg leg_of(const SparseTiles& tiles, bool source_leads) {
  return {{tiles.grid().shape, tiles.grid().tile}, source_leads, tiles.numbers()};
}

}  // namespace

std::int64_t Leg::elements() const {
  std::int64_t sum = numbers ? 0 : product(tiling.shape);
  for (std::int64_t item = 0; numbers && item < size(); ++item) {
    sum += (*this)[item].elements();
  }
  return sum;
}

std::int64_t Leg::first_of(std::int64_t part, std::int64_t parts) const {
  const std::int64_t step = tiling.tiles_in_block();
  const std::int64_t blocks = size() / step;
  return (blocks / parts * part + blocks % parts * part / parts) * step;
}

Route plan_route(Reader& reader, const ArrayPlan& plan, const Move& move, Access writing, bool fills_unwritten,
                 std::int64_t capacity) {
  const Recast* recast = plan.recast.get();
  const std::int64_t size = plan.output.element.size;
  const Extents moved_shape = recast != nullptr ? recast->moved_shape : plan.output.stored_shape();
  const SplitShape source(recast != nullptr ? recast->shape : plan.input.stored_shape(), move.source_shape());
  const Access reading = source.translate(reader.access(plan.source));
  writing.chunk.resize(moved_shape.size(), 1);
  writing = SplitShape(moved_shape, move.destination_shape()).translate(writing);

  const auto fits = [&](const SparseTiles& tiles) { return product(tiles.grid().tile) * size <= capacity; };
  Route route;
  if (SparseTiles made(move.destination_shape(), writing, size);
      fills_unwritten && moved_shape == plan.output.stored_shape() && fits(made) &&
      made.add_written(reader, plan.source, source, move)) {
    route.first = leg_of(made, false);
    if (SparseTiles taken(move.source_shape(), reading, size);
        made.visits() > tolerable_decodes * made.chunks() && plan.keeps_fill && fits(taken) &&
        taken.add_written(reader, plan.source, source, Move::identity(move.source_shape())) &&
        leg_of(taken, true).elements() * size > capacity / 4) {  // Less stays in the reader's cache.
      route = {leg_of(taken, true), route.first};
    }
  } else {
    const Schedule schedule = plan_schedule(move, reading, writing, size, capacity);
    if (schedule.second_tile) {
      route = {{natural_tiling(move.source_shape(), reading, size, capacity), true},
               Leg{natural_tiling(move.destination_shape(), writing, size,
                                  std::clamp(writing.batch, capacity, 2 * capacity))}};
    } else if (schedule.source_leads) {
      route.first = {{move.source_shape(), schedule.tile}, true};
    } else {
      route.first = {{move.destination_shape(), move.permute(schedule.tile)}};
    }
  }
  route.scratch_bytes = route.second ? route.first.elements() * size : 0;
  return route;
}

}  // namespace restride::files
