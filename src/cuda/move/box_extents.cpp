#include "cuda/move/box_extents.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace restride::cuda {
namespace {

using Sizes = std::array<std::int64_t, max_loops>;
using LoopOrder = std::array<int, max_loops>;

constexpr std::int64_t short_row_bytes = 384;

/// Enlarges `sizes` until the box has `units` units along the fastest loops of `order`.
void cover(Sizes& sizes, const Problem& problem, const LoopOrder& order, std::int64_t units) {
  for (int i = 0; i < problem.count && units > 1; ++i) {
    const std::int64_t extent = problem.storage[order[i]].extent;
    sizes[order[i]] = std::max(sizes[order[i]], std::min(units, extent));
    units /= extent;
  }
}

Sizes sizes_for(const Problem& problem, const BoxExtents& box, std::int64_t source_units,
                std::int64_t destination_units) {
  Sizes sizes;
  sizes.fill(1);
  cover(sizes, problem, box.source_order, source_units);
  cover(sizes, problem, box.destination_order, destination_units);
  return sizes;
}

std::int64_t volume(const Problem& problem, const Sizes& sizes) {
  return std::accumulate(sizes.begin(), sizes.begin() + problem.count, std::int64_t{1}, std::multiplies{});
}

/// The largest value from `low` to `high`, to within a few percent, for which `fits` holds. It holds for `low`.
template <class Fits>
std::int64_t largest(std::int64_t low, std::int64_t high, Fits fits) {
  while (high - low > low / 32) {
    const std::int64_t middle = high > 4 * low ? 2 * low : (low + high + 1) / 2;
    if (fits(middle)) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

/// Shrinks `size` so that the last box repeats little, and so that boxes start on whole sectors if that costs little.
std::int64_t even_out(const Loop& loop, std::int64_t size) {
  if (size == loop.extent) {
    return size;
  }
  const std::int64_t stride = std::min(std::abs(loop.source_stride), loop.destination_stride);
  const std::int64_t granule = sector_bytes / std::gcd(sector_bytes, stride);
  for (std::int64_t whole = size / granule * granule; 3 * whole >= 2 * size; whole -= granule) {
    if (divide_up(loop.extent, whole) * whole <= loop.extent + loop.extent / 16) {
      return whole;
    }
  }
  return divide_up(loop.extent, divide_up(loop.extent, size));
}

/// The fewest units, from `units` up, that are whole loops of `order`.
std::int64_t whole_loops(const Problem& problem, const LoopOrder& order, std::int64_t units) {
  std::int64_t whole = 1;
  for (int i = 0; i < problem.count && whole < units; ++i) {
    whole *= problem.storage[order[i]].extent;
  }
  return whole;
}

/// The largest box within `budget` bytes whose destination rows are about `aspect` times as long as its source rows.
Sizes sizes_within(const Problem& problem, const BoxExtents& box, std::int64_t budget, std::int64_t aspect) {
  const std::int64_t units = budget / problem.run_bytes;
  const auto fits = [&](std::int64_t read, std::int64_t written) {
    return volume(problem, sizes_for(problem, box, read, written)) <= units;
  };
  std::int64_t read = largest(1, units, [&](std::int64_t n) { return fits(n, n * aspect); });
  std::int64_t written = read * aspect;
  // A row's ends cost more to write than to read, so a loop that is somewhat too long is better written whole.
  if (const std::int64_t whole = whole_loops(problem, box.destination_order, written);
      whole <= 3 * written && fits(1, whole)) {
    written = whole;
    read = largest(1, units, [&](std::int64_t n) { return fits(n, written); });
  }
  Sizes size = sizes_for(problem, box, read, written);
  for (int i = 0; i < problem.count; ++i) {
    size[i] = even_out(problem.storage[i], size[i]);
  }
  // What evening out has freed goes to the first loop on each side that is not whole, the destination's first.
  for (const auto& order : {box.destination_order, box.source_order}) {
    const auto end = order.begin() + problem.count;
    const auto partial = std::find_if(order.begin(), end, [&](int i) { return size[i] < problem.storage[i].extent; });
    if (partial != end) {
      const Loop& loop = problem.storage[*partial];
      const std::int64_t most = std::min(loop.extent, units * size[*partial] / volume(problem, size));
      size[*partial] = std::max(size[*partial], even_out(loop, most));
    }
  }
  return size;
}

/// What a box has of the fastest loops of `order`, up to the first that it does not take whole.
std::int64_t row_bytes(const Problem& problem, const Sizes& sizes, const LoopOrder& order) {
  std::int64_t bytes = problem.run_bytes;
  for (int i = 0; i < problem.count; ++i) {
    bytes *= sizes[order[i]];
    if (sizes[order[i]] < problem.storage[order[i]].extent) {
      break;
    }
  }
  return bytes;
}

/// Lets boxes overlap where they cut the destination's rows inside sectors, unless that reads too much twice.
/// Returns whether two blocks will still share sectors.
bool add_overlap(BoxExtents& box, const Problem& problem) {
  std::int64_t inner_bytes = problem.run_bytes;
  int seam = problem.count - 1;
  for (; seam >= 0 && problem.storage[seam].destination_stride == inner_bytes; --seam) {
    if (box.size[seam] < problem.storage[seam].extent) {
      break;
    }
    inner_bytes *= box.size[seam];
  }
  if (seam < 0 || problem.storage[seam].destination_stride != inner_bytes) {
    return false;
  }
  auto starts = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(problem.destination)) | sector_bytes;
  for (int i = 0; i < seam; ++i) {
    starts |= problem.storage[i].destination_stride;
  }
  if ((starts | box.size[seam] * inner_bytes) % sector_bytes == 0) {
    return false;
  }
  starts |= inner_bytes;
  const std::int64_t overlap = divide_up(sector_bytes - (starts & -starts), inner_bytes);
  if (3 * overlap > box.size[seam]) {
    return true;
  }
  const std::int64_t span = problem.storage[seam].extent - overlap;
  const std::int64_t boxes = divide_up(span, box.size[seam] - (overlap / 2));  // A box may grow by half the overlap.
  box.size[seam] = divide_up(span, boxes) + overlap;
  if (boxes > 1) {
    box.seam = seam;
    box.overlap = overlap;
  }
  return false;
}

}  // namespace

BoxExtents::BoxExtents(const Problem& problem, std::int64_t budget) {
  const auto source_step = [&](int loop) {
    return static_cast<std::uint64_t>(std::abs(problem.storage[loop].source_stride)) - 1;  // 0 wraps to the end.
  };
  for (int i = 0; i < problem.count; ++i) {
    destination_order[i] = problem.count - 1 - i;
    source_order[i] = i;
  }
  std::ranges::sort(std::span(source_order.data(), problem.count), {}, source_step);

  std::int64_t aspect = BoxTuning::of(problem.run_bytes).aspect;
  size = sizes_within(problem, *this, budget, aspect);
  // Short rows that share their ends' sectors are slowest of all, and are lengthened while the source can spare it.
  while (add_overlap(*this, problem) && row_bytes(problem, size, destination_order) < short_row_bytes && aspect < 16) {
    aspect *= 2;
    const Sizes longer = sizes_within(problem, *this, budget, aspect);
    if (row_bytes(problem, longer, source_order) < 2 * sector_bytes) {
      break;
    }
    size = longer;
  }
}

}  // namespace restride::cuda
