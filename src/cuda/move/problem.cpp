#include "cuda/move/problem.hpp"

#include <algorithm>

namespace restride::cuda {
namespace {

std::int64_t first_half(std::int64_t extent) { return extent >= 512 ? extent / 512 * 256 : extent / 2; }

}  // namespace

Problem::Problem(const Plan& plan, const std::byte* source_first, std::byte* destination_first)
    : source(source_first + plan.source_offset()),
      destination(destination_first + plan.destination_offset()),
      count(static_cast<int>(plan.loops().size())),
      run_bytes(plan.run_bytes()),
      family(plan.family()),
      source_inner(plan.source_inner()),
      interleaves(plan.interleaves()) {
  std::ranges::copy(plan.loops(), storage.begin());
}

std::int64_t Problem::bytes() const {
  std::int64_t total = run_bytes;
  for (const Loop& loop : loops()) {
    total *= loop.extent;
  }
  return total;
}

int Problem::word_bytes() const {
  Alignment alignment;
  alignment.add(source).add(destination).add(run_bytes);
  for (const Loop& loop : loops()) {
    alignment.add(loop.source_stride).add(loop.destination_stride);
  }
  return alignment.bytes();
}

Problem Problem::split() {
  Problem second = *this;
  const auto longest = std::ranges::max_element(loops(), {}, &Loop::extent) - loops().begin();
  if (count == 0 || (family == Family::rows && run_bytes > storage[longest].extent)) {
    run_bytes = first_half(run_bytes);
    second.run_bytes -= run_bytes;
    second.source += run_bytes;
    second.destination += run_bytes;
    return second;
  }
  Loop& loop = storage[longest];
  loop.extent = first_half(loop.extent);
  second.storage[longest].extent -= loop.extent;
  second.source += loop.extent * loop.source_stride;
  second.destination += loop.extent * loop.destination_stride;
  return second;
}

void Problem::unfold_run(int word) {
  if (run_bytes > word) {
    storage[count++] = {run_bytes / word, word, word};
    run_bytes = word;
  }
}

void Problem::reverse(int loop) {
  auto& [extent, source_stride, destination_stride] = storage[loop];
  source += (extent - 1) * source_stride;
  destination += (extent - 1) * destination_stride;
  source_stride = -source_stride;
  destination_stride = -destination_stride;
}

}  // namespace restride::cuda
