#include "cpu/fused/backend.hpp"

#include <algorithm>
#include <cfenv>
#include <functional>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "cpu/fused/worker.hpp"
#include "cpu/machine.hpp"
#include "cpu/thread_pool.hpp"

namespace restride::cpu {
namespace {

/// Waking a thread takes about as long as reading and writing this much in all.
constexpr std::int64_t min_traffic_per_thread = std::int64_t{1} << 20;
/// Padding within this many bytes shares its cache lines with elements, and is written with them.
constexpr std::int64_t max_padded_bytes = 4 * cache_line;

/// Until the end of the scope: rounds to nearest, keeps subnormals and traps nothing, whatever the program has set.
class DefaultArithmetic {
 public:
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
#ifdef __x86_64__
  DefaultArithmetic() { _mm_setcsr(_MM_MASK_MASK); }
  ~DefaultArithmetic() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#else
  DefaultArithmetic() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultArithmetic() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
#endif
};

struct Job {
  const ValueMap& values;
  const std::byte* source;
  std::byte* destination;
  std::function<Schedule(const Part&)> schedule;

  void fill(const Part& part) const {
    const BoxFill zeros(part, values.destination_type().size());
    std::byte* first = destination + part.destination_offset * values.destination_type().size();
    parallel_for(zeros.bytes(), schedule(part).threads,
                 [&](std::int64_t begin, std::int64_t end) { zeros.run(first, begin, end); });
  }

  /// Fills the padding of long loops, and leaves it out of `part`.
  void peel(Part& part) const {
    for (FusedLoop& loop : part.loops) {
      if (loop.pads() && loop.extent * loop.destination_stride * values.destination_type().size() > max_padded_bytes) {
        const std::int64_t offset = part.destination_offset + loop.filled * loop.destination_stride;
        loop.extent -= loop.filled;
        fill({.loops = part.loops, .destination_offset = offset});
        loop.extent = loop.filled;
      }
    }
    part.simplify();
  }

  /// Whether the part is a cast alone, from and to contiguous memory, which needs no tables.
  [[nodiscard]] bool is_plain_row(const Part& part) const {
    return values.coefficients().empty() && values.swapped() == 1 && part.loops.size() == 1 && !part.pads() &&
           part.loops[0].source_stride == 1 && part.loops[0].destination_stride == 1;
  }

  void run(Part part) const {
    if (part.zeros) {
      fill(part);
      return;
    }
    peel(part);
    if (values.keeps_bits() && !part.pads()) {
      const std::int64_t size = values.source_type().size();
      copy(part.plain(size), source + part.source_offset * size, destination + part.destination_offset * size,
           schedule(part));
      return;
    }
    const Schedule chosen = schedule(part);
    if (chosen.threads == 1 && !chosen.streams() && is_plain_row(part)) {
      const DefaultArithmetic arithmetic;
      row_kernel(values)(values,
                         {source + part.source_offset * values.source_type().size(),
                          destination + part.destination_offset * values.destination_type().size(), part.size()});
      return;
    }
    const Pieces pieces(part, values, chosen.caching);
    parallel_for(pieces.count(), chosen.threads, [&](std::int64_t begin, std::int64_t end) {
      const DefaultArithmetic arithmetic;
      Worker(pieces, values, chosen.caching).run(begin, end, source, destination);
    });
  }

  void run(std::span<const Part> parts) const {
    for (const Part& part : parts) {
      run(part);
    }
  }
};

}  // namespace

void convert(const FusedPlan& plan, const std::byte* source, std::byte* destination, int threads) {
  const std::int64_t from = plan.values().source_type().size();
  const std::int64_t to = plan.values().destination_type().size();
  const auto useful = [&](const Part& part) { return part.size() / (min_traffic_per_thread / (from + to) + 1); };
  // Asked before anything is written, because a bad RESTRIDE_THREADS throws.
  if (threads == 0 && std::ranges::any_of(plan.parts(), [&](const Part& part) { return useful(part) > 1; })) {
    threads = default_threads();
  }
  const auto schedule = [&](const Part& part) {
    Schedule result;
    if (useful(part) > 1) {
      result.threads = static_cast<int>(std::min<std::int64_t>({useful(part), threads, max_threads}));
      result.caching = caching_for(part.size() * (from + to));
    }
    return result;
  };
  Job{plan.values(), source, destination, std::cref(schedule)}.run(plan.parts());
}

void convert(const FusedPlan& plan, const std::byte* source, std::byte* destination, Schedule schedule) {
  Job{plan.values(), source, destination, [=](const Part&) { return schedule; }}.run(plan.parts());
}

}  // namespace restride::cpu
