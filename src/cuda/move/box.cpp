#include "cuda/move/box.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "cuda/move/box_extents.hpp"

namespace restride::cuda {
namespace {

/// Six blocks of this size share a recent multiprocessor.
constexpr std::int64_t max_shared_bytes = 36 << 10;
static_assert(max_shared_bytes < SmallDivisor::limit);
/// A small copy takes smaller boxes, so that there are about this many.
constexpr std::int64_t wanted_blocks = 512;
/// A smaller copy would be over before a search for the best placement.
constexpr std::int64_t min_searched_bytes = 16 << 20;
/// Shared-memory cycles per 128 bytes written that stay hidden behind global memory.
constexpr int free_bank_cycles = 4;
constexpr std::uint32_t no_twist = 16;

/// A way to hold a box in shared memory.
struct Placement {
  bool pads_inner;  ///< Whether source rows end before the destination's fastest loop, which can then be padded.
  int padding;      ///< In fetches.
};

/// From the most compact to the surest to avoid bank conflicts.
constexpr std::array<Placement, 3> placements{{{false, 0}, {true, 0}, {true, 1}}};

using Strides = std::array<std::int64_t, max_loops>;

/// Sets the source rows, and returns each loop's stride in shared memory.
Strides place_reads(BoxShape& shape, const Problem& problem, const BoxExtents& box, const Placement& placement) {
  Strides shared{};
  std::array<bool, max_loops> in_row{};
  std::int64_t row_bytes = shape.unit;
  shape.first_unit = 0;
  for (int i = 0; i < problem.count; ++i) {
    const int index = box.source_order[i];
    const Loop& loop = problem.storage[index];
    const bool padded = placement.pads_inner && index == problem.count - 1 && row_bytes >= 32;
    if (std::abs(loop.source_stride) > row_bytes + BoxShape::max_gap || padded) {
      break;
    }
    in_row[index] = true;
    shared[index] = loop.source_stride;
    const std::int64_t reach = (box.size[index] - 1) * std::abs(loop.source_stride);
    shape.first_unit += loop.source_stride < 0 ? reach : 0;
    row_bytes += reach;
  }
  shape.source = problem.source - shape.first_unit;

  Alignment starts;
  starts.add(shape.source);
  for (int i = 0; i < problem.count; ++i) {
    const Loop& loop = problem.storage[i];
    if (!in_row[i]) {
      starts.add(loop.source_stride);
    } else if (box.size[i] < loop.extent) {
      starts.add(box.step(i) * loop.source_stride)
          .add(box.size[i] * loop.source_stride)
          .add(loop.extent * loop.source_stride);
    }
  }
  // Rows lie this far apart, so that the aligned vectors of two rows never meet.
  const std::int64_t fetch = BoxShape::fetch_bytes;
  const std::int64_t slack = fetch - starts.bytes();
  shape.reads = {{}, Divisor(divide_up(slack + row_bytes, fetch)), static_cast<std::uint32_t>(row_bytes)};
  shape.fetch_begin = -slack;
  shape.fetch_end = row_bytes + fetch;
  std::int64_t span = row_bytes;
  std::int64_t padding = placement.padding * fetch;
  for (int i = problem.count; i-- > 0;) {
    const std::int64_t stride = problem.storage[i].source_stride;
    if (!in_row[i] && box.size[i] > 1) {
      const std::int64_t least = span + slack + std::exchange(padding, 0);
      shared[i] = least + ((stride - least) & (fetch - 1));
      span += (box.size[i] - 1) * shared[i];
      shape.reads.starts.add({box.size[i], stride, shared[i]});
      (stride < 0 ? shape.fetch_begin : shape.fetch_end) += (box.size[i] - 1) * stride;
    }
  }
  shape.shared_bytes = span + 2 * fetch;
  return shared;
}

/// The threads that share a destination row. Each writes a few words, which are whole periods apart, and whole sectors
/// too unless that leaves it only one.
std::int64_t lanes_for(std::int64_t unit, std::int64_t row_bytes, std::int64_t period) {
  const std::int64_t words = std::max<std::int64_t>(row_bytes / BoxShape::word_bytes, 1);
  const std::int64_t words_per_lane = BoxTuning::of(unit).words_per_lane;
  const std::int64_t least = period / std::gcd(period, BoxShape::word_bytes / unit);
  const std::int64_t wanted = std::lcm(least, sector_bytes / BoxShape::word_bytes);
  const std::int64_t granule = 2 * wanted <= words ? wanted : least;
  return std::min(words, divide_up(words, words_per_lane * granule) * granule);
}

void place_writes(BoxShape& shape, const Problem& problem, const BoxExtents& box, const Strides& shared) {
  std::int64_t units = 1;
  std::int64_t period = 1;
  std::int64_t next_stride = 0;  // What the next loop's stride must be, to continue the last level.
  int loop = problem.count - 1;
  shape.levels = 0;
  std::ranges::fill(shape.weight, 0);
  for (; loop >= 0 && problem.storage[loop].destination_stride == units * shape.unit; --loop) {
    if (box.size[loop] > 1 && (shape.levels == 0 || shared[loop] != next_stride)) {
      if (shape.levels == BoxShape::max_levels) {
        break;
      }
      if (shape.levels > 0) {
        period = units;
        shape.period[shape.levels - 1] = SmallDivisor(period);
      }
      shape.weight[shape.levels++] = static_cast<std::int32_t>(shared[loop] - next_stride);
    }
    next_stride = box.size[loop] > 1 ? shared[loop] * box.size[loop] : next_stride;
    units *= box.size[loop];
  }
  shape.levels = std::max(shape.levels, 1);
  const std::int64_t row_bytes = units * shape.unit;
  const std::int64_t lanes = lanes_for(shape.unit, row_bytes, period);
  shape.writes = {{}, Divisor(lanes), static_cast<std::uint32_t>(row_bytes)};
  shape.advance = shape.offset_of(lanes * BoxShape::word_bytes / shape.unit);
  Alignment ends;
  ends.add(problem.destination).add(row_bytes);
  for (int i = problem.count; i-- > 0;) {
    const Loop& along = problem.storage[i];
    ends.add(i > loop ? (along.extent - box.size[i]) * along.destination_stride : along.destination_stride);
    ends.add(i == box.seam ? box.overlap * along.destination_stride : 0);
    if (i <= loop && box.size[i] > 1) {
      shape.writes.starts.add({box.size[i], along.destination_stride, shared[i]});
    }
  }
  shape.ragged = ends.bytes() < BoxShape::word_bytes;
  shape.data_offset = divide_up((shape.reads.starts.size() + shape.writes.starts.size()) * 8, 16) * 16;
  shape.shared_bytes += shape.data_offset;
}

constexpr int warp_threads = 32;

/// The shared-memory cycles that a box's first warp spends on 128 bytes. `rows` has the start of each thread's row.
int bank_cycles(const BoxShape& shape, const std::array<std::int64_t, warp_threads>& rows) {
  const std::uint32_t width = std::max(shape.unit, 4);
  const std::uint32_t together = 128 / width;
  std::array<int, warp_threads> hits{};
  std::array<std::array<std::int64_t, warp_threads>, warp_threads> words;  // Those that each bank has served.
  for (std::uint32_t thread = 0; thread < together; ++thread) {
    std::uint32_t row = thread;
    const std::uint32_t lane = shape.writes.lanes.take_digit(row);
    const std::uint32_t position = (lane * (shape.twist_mask + 1)) + shape.twist_of(lane);
    const std::int64_t word = (rows[thread] + shape.offset_of(position)) >> std::countr_zero(width);
    const std::size_t bank = word & (together - 1);
    if (std::count(words[bank].begin(), words[bank].begin() + hits[bank], word) == 0) {
      words[bank][hits[bank]++] = word;
    }
  }
  return std::ranges::max(hits) * static_cast<int>(width) / shape.unit;
}

/// Sets the twist with the fewest bank cycles, and returns those.
int choose_twist(BoxShape& shape) {
  std::array<std::int64_t, warp_threads> rows{};
  for (int thread = 0; thread < warp_threads; ++thread) {
    rows[thread] = shape.first_unit + shape.writes.starts.at(shape.writes.lanes.divide(thread)).destination;
  }
  std::pair<int, std::uint32_t> best{std::numeric_limits<int>::max(), no_twist};
  for (const std::uint32_t shift : {no_twist, 0U, 1U, 2U}) {
    shape.twist_shift = shift;
    if (const int cycles = bank_cycles(shape, rows); cycles < best.first) {
      best = {cycles, shift};
    }
    if (best.first <= free_bank_cycles || shape.twist_mask == 0) {
      break;
    }
  }
  shape.twist_shift = best.second;
  return best.first;
}

void place(BoxShape& shape, const Problem& problem, const BoxExtents& box) {
  const auto apply = [&](const Placement& placement) {
    place_writes(shape, problem, box, place_reads(shape, problem, box, placement));
  };
  if (problem.bytes() < min_searched_bytes) {
    // Units whose distance is a multiple of a fetch fall into few banks.
    const bool collide = problem.loops().back().source_stride % BoxShape::fetch_bytes == 0;
    apply(collide ? placements.back() : placements.front());
    shape.twist_shift = collide ? std::countr_zero(static_cast<unsigned>(shape.unit)) : no_twist;
    return;
  }
  const Placement* best = nullptr;
  int fewest = 0;
  for (const Placement& placement : placements) {
    apply(placement);
    const int cycles = choose_twist(shape);
    if (cycles <= free_bank_cycles) {
      return;
    }
    if (best == nullptr || cycles < fewest) {
      best = &placement;
      fewest = cycles;
    }
  }
  apply(*best);
  choose_twist(shape);
}

/// Neighbouring blocks take neighbouring boxes, so that the L2 cache joins the sectors that they share.
void order_boxes(BoxShape& shape, const Problem& problem, const BoxExtents& box) {
  std::array<bool, max_loops> listed{};
  shape.blocks = 1;
  const auto list_next = [&](const std::array<int, max_loops>& order) {
    for (int i = 0; i < problem.count; ++i) {
      const Loop& loop = problem.storage[order[i]];
      const std::int64_t size = box.size[order[i]];
      if (size < loop.extent && !std::exchange(listed[order[i]], true)) {
        const Divisor count(divide_up(loop.extent - size, box.step(order[i])) + 1);
        // A row that ends before the seam, for want of levels, is written whole.
        if (order[i] == box.seam && shape.writes.bytes == size * loop.destination_stride) {
          shape.overlapping_step = shape.step_count;
        }
        shape.steps[shape.step_count++] = {count, static_cast<std::uint32_t>(box.step(order[i])),
                                           static_cast<std::uint32_t>(loop.extent - size), loop.source_stride,
                                           loop.destination_stride};
        shape.blocks *= count.value();
        return true;
      }
    }
    return false;
  };
  while (list_next(box.destination_order) && list_next(box.source_order)) {
  }
}

}  // namespace

bool BoxShape::suits(const Problem& problem) {
  const auto is_close = [&](const Loop& loop) {
    return loop.source_stride != 0 && std::abs(loop.source_stride) <= problem.run_bytes + max_gap;
  };
  return problem.word_bytes() < 4 && problem.count > 0 &&
         problem.loops().back().destination_stride == problem.run_bytes &&
         std::ranges::any_of(problem.loops(), is_close);
}

BoxShape::BoxShape(Problem problem)
    : destination(problem.destination),
      source_begin(problem.source),
      source_end(problem.source + problem.run_bytes),
      unit(std::min(problem.word_bytes(), word_bytes)) {
  twist_mask = (word_bytes / unit) - 1;
  for (const Loop& loop : problem.loops()) {
    (loop.source_stride < 0 ? source_begin : source_end) += (loop.extent - 1) * loop.source_stride;
  }
  problem.unfold_run(unit);
  const std::int64_t most = BoxTuning::of(unit).box_bytes;
  // Tables and padding come on top of the budget, and are large when rows are short.
  for (std::int64_t budget = std::clamp<std::int64_t>(problem.bytes() / wanted_blocks, 2 << 10, most);;
       budget = budget * 3 / 4) {
    const BoxExtents box(problem, budget);
    place(*this, problem, box);
    if (shared_bytes <= max_shared_bytes) {
      order_boxes(*this, problem, box);
      return;
    }
  }
}

}  // namespace restride::cuda
