#include "cuda/layers/reduction_passes.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "plan/value_map.hpp"

namespace restride::cuda {
namespace {

using element::Number;

/// About as many as a large GPU holds at once.
constexpr std::int64_t wanted_blocks = 528;
/// With fewer reads than this for each thread, joining the lanes costs more than reading.
constexpr std::int64_t reads_per_thread = 8;

/// Loops from the fastest on. Only their source strides count.
struct Loops {
  void add(std::int64_t extent, std::int64_t stride) {
    if (!list.empty() && list.back().extent * list.back().source_stride == stride) {
      list.back().extent *= extent;
    } else if (extent > 1) {
      list.push_back({extent, stride});
    }
  }

  [[nodiscard]] Odometer<> odometer() const {
    Odometer<> made;
    for (const Loop& loop : list) {
      made.add(loop);
    }
    return made;
  }

  std::vector<Loop> list;
};

/// Makes `inner` count vectors, if all of them are aligned.
bool read_vectors(const std::byte* source, std::int64_t size, Loops& inner, const Loops& outer) {
  if (inner.list.empty() || inner.list.front().source_stride != size) {
    return false;
  }
  Loop& first = inner.list.front();
  Alignment alignment;
  alignment.add(source).add(first.extent * size);
  for (const std::span<const Loop> loops : {std::span<const Loop>(inner.list).subspan(1), std::span(outer.list)}) {
    for (const Loop& loop : loops) {
      alignment.add(loop.source_stride);
    }
  }
  if (alignment.bytes() == 16) {
    first = {first.extent * size / 16, 16};
  }
  return alignment.bytes() == 16;
}

/// Neighbouring threads read neighbouring memory, and all threads have work.
std::int64_t folded_lanes_for(const ReductionPass& pass, std::int64_t inner_reads) {
  const std::int64_t kept = pass.kept.size();
  const std::int64_t folded = pass.folded.size();
  const std::int64_t reads =
      pass.folded_is_inner
          ? std::clamp<std::int64_t>(kept * folded / (wanted_blocks * block_threads / 2), reads_per_thread, 64)
          : reads_per_thread;
  const auto busy = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(divide_up(folded, reads)));
  if (!pass.folded_is_inner) {
    return std::min(busy, block_threads / std::min<std::int64_t>(kept, 32));
  }
  const std::int64_t lanes = inner_reads < 8 ? inner_reads : std::max<std::int64_t>(busy, 8);
  return std::min({std::max(lanes, block_threads / kept), folded, std::int64_t{block_threads}});
}

void arrange(ReductionPass& pass, std::int64_t size, Loops kept, Loops folded, bool may_split) {
  pass.folded_is_inner = kept.list.empty() ||
                         (!folded.list.empty() && folded.list.front().source_stride < kept.list.front().source_stride);
  if (pass.folded_is_inner ? read_vectors(pass.source, size, folded, kept)
                           : read_vectors(pass.source, size, kept, folded)) {
    pass.read = pass.folded_is_inner ? ReductionPass::Read::folded_vector : ReductionPass::Read::kept_vector;
  }
  pass.kept = kept.odometer();
  pass.folded = folded.odometer();
  const std::int64_t lanes = folded_lanes_for(pass, folded.list.empty() ? 1 : folded.list.front().extent);
  pass.folded_lanes = Divisor(lanes);
  pass.kept_lanes = Divisor(block_threads / lanes);
  const std::int64_t groups = divide_up(pass.kept.size(), block_threads / lanes);
  const std::int64_t parts = std::min(wanted_blocks / groups, pass.folded.size() / (lanes * reads_per_thread));
  pass.parts = Divisor(may_split && parts > 2 ? parts : 1);
  pass.blocks = groups * pass.parts.value();
  // Each of a thread's results is a value and a count, in 16 bytes for float64 and else in 8.
  const std::int64_t results = pass.read == ReductionPass::Read::kept_vector ? 16 / size : 1;
  pass.shared_bytes = block_threads * results * (size == 8 ? 16 : 8);
}

/// Sends the results of `first` to scratch memory, and returns the pass that finishes them.
ReductionPass finish_apart(ReductionPass& first, std::int64_t outputs, const Scratch& scratch) {
  const std::int64_t parts = first.parts.value();
  const Number wide = first.source_type == Number::f64 ? Number::f64 : Number::f32;
  const std::int64_t size = wide == Number::f64 ? 8 : 4;
  ReductionPass second = first;
  auto* const memory = static_cast<std::byte*>(scratch(outputs * parts * (size + (first.indices != nullptr ? 4 : 0))));
  second.source = first.destination = memory;
  if (first.indices != nullptr) {
    second.earlier_indices = first.indices = reinterpret_cast<std::int32_t*>(memory + outputs * parts * size);
  }
  second.source_type = first.destination_type = wide;
  first.takes_root = false;
  first.alpha = 1;
  first.beta = 0;
  second.term = Term::plain;
  second.read = ReductionPass::Read::element;
  Loops kept;
  kept.add(outputs, parts * size);
  arrange(second, size, kept, {{{parts, size}}}, false);
  return second;
}

}  // namespace

std::vector<ReductionPass> plan_passes(const Reduction& reduction, const Scratch& scratch) {
  const Layout& layout = reduction.x.layout();
  const DType dtype = reduction.x.dtype();
  const std::int64_t size = dtype.size();
  const Number type = *number_of(dtype);
  ReductionPass pass{.source = static_cast<const std::byte*>(reduction.x.data()),
                     .destination = static_cast<std::byte*>(reduction.y),
                     .indices = reduction.indices,
                     .source_type = type,
                     .destination_type = *number_of(reduction.y_type.value_or(dtype)),
                     .fold = reduction.fold,
                     .term = reduction.term,
                     .propagate_nan = reduction.propagate_nan,
                     .takes_root = reduction.term == Term::square,
                     .alpha = reduction.alpha,
                     .beta = reduction.beta};
  Loops kept;
  Loops folded;
  std::int64_t outputs = 1;
  const Axes fastest_first = layout.memory_order().slowest_first().reversed();
  for (const char axis : fastest_first.letters()) {
    const std::int64_t extent = layout.extent(axis);
    if (!reduction.axes.contains(axis)) {
      kept.add(extent, layout.stride(axis) * size);
      outputs *= extent;
      continue;
    }
    folded.add(extent, layout.stride(axis) * size);
    std::int64_t weight = 1;
    for (const char later : reduction.axes.letters().substr(reduction.axes.position(axis) + 1)) {
      weight *= layout.extent(later);
    }
    pass.places.add({extent, weight});
  }
  arrange(pass, size, kept, folded, true);
  if (pass.parts.value() == 1) {
    return {pass};
  }
  const ReductionPass second = finish_apart(pass, outputs, scratch);
  return {pass, second};
}

}  // namespace restride::cuda
