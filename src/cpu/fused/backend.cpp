#include "cpu/fused/backend.hpp"

#include <algorithm>
#include <cfenv>
#include <deque>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "cpu/fused/worker.hpp"
#include "cpu/machine.hpp"
#include "cpu/thread_pool.hpp"

namespace restride::cpu {
namespace {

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

std::int64_t traffic_of(const Part& part, const ValueMap& values) {
  return part.size() * (values.source_type().size() + values.destination_type().size());
}

bool is_plain_copy(const Part& part, const ValueMap& values) { return values.keeps_bits() && !part.pads(); }

/// Whether the part is a cast alone, from and to contiguous memory, which needs no tables.
bool is_plain_row(const Part& part, const ValueMap& values) {
  return values.coefficients().empty() && values.swapped() == 1 && part.loops.size() == 1 && !part.pads() &&
         part.loops[0].source_stride == 1 && part.loops[0].destination_stride == 1;
}

void run(const Part& part, const ValueMap& values, const std::byte* source, std::byte* destination, Schedule schedule) {
  const std::int64_t size = values.destination_type().size();
  std::byte* const first = destination + part.destination_offset * size;
  const auto from = [&] { return source + part.source_offset * values.source_type().size(); };
  if (part.zeros) {
    const BoxFill fill(part, size, values.fill());
    parallel_for(fill.size(), schedule.threads,
                 [&](std::int64_t begin, std::int64_t end) { fill.run(first, begin, end); });
  } else if (is_plain_copy(part, values)) {
    copy(part.plain(size), from(), first, schedule);
  } else if (schedule.threads == 1 && !schedule.streams() && is_plain_row(part, values)) {
    const DefaultArithmetic arithmetic;
    row_kernel(values)(values, {from(), first, part.size()});
  } else {
    const Pieces pieces(part, values, schedule.caching);
    PrefetchTrial trial(schedule.caching);
    parallel_for(pieces.count(), schedule.threads, [&](std::int64_t begin, std::int64_t end) {
      const DefaultArithmetic arithmetic;
      Worker worker(pieces, values, schedule.caching);
      trial.run(begin, end, [&](std::int64_t start, std::int64_t stop, bool prefetches) {
        return worker.run(start, stop, source, destination, prefetches);
      });
    });
  }
}

}  // namespace

void convert(const FusedPlan& plan, const std::byte* source, std::byte* destination, int threads) {
  if (plan.parts().size() > 1) {
    // A bad RESTRIDE_THREADS throws, which it must do before anything is written.
    static_cast<void>(
        schedule_for(traffic_of(std::ranges::max(plan.parts(), {}, &Part::size), plan.values()), threads));
  }
  for (const Part& part : plan.parts()) {
    const std::int64_t traffic = traffic_of(part, plan.values());
    run(part, plan.values(), source, destination, schedule_for(traffic, threads));
    note_end(traffic);
  }
}

void convert(const FusedPlan& plan, const std::byte* source, std::byte* destination, Schedule schedule) {
  for (const Part& part : plan.parts()) {
    run(part, plan.values(), source, destination, schedule);
  }
}

void convert_each(const FusedPlan& plan, std::int64_t count, std::int64_t buffer_bytes, const Locate& locate,
                  Schedule schedule) {
  const ValueMap& values = plan.values();
  const Caching caching = schedule.streams() ? Caching::streamed : Caching::cached;
  std::deque<Pieces> tables;
  for (const Part& part : plan.parts()) {
    if (!part.zeros && !is_plain_copy(part, values)) {
      tables.emplace_back(part, values, caching);
    }
  }
  parallel_for(count, schedule.threads, [&](std::int64_t begin, std::int64_t end) {
    const DefaultArithmetic arithmetic;
    const auto buffer = std::make_unique_for_overwrite<std::byte[]>(buffer_bytes);
    std::deque<Worker> workers;
    for (const Pieces& pieces : tables) {
      workers.emplace_back(pieces, values, caching);
    }
    for (std::int64_t index = begin; index < end; ++index) {
      const auto [source, destination] = locate(index, buffer.get());
      for (std::size_t i = 0; i < tables.size(); ++i) {
        workers[i].run(0, tables[i].count(), source, destination, schedule.streams());
      }
      for (const Part& part : plan.parts()) {
        if (part.zeros || is_plain_copy(part, values)) {
          run(part, values, source, destination, {});
        }
      }
    }
  });
}

std::string kernel_name(const FusedPlan& plan) {
  const ValueMap& values = plan.values();
  const Part part =
      std::ranges::max(plan.parts(), {}, [](const Part& one) { return std::pair(!one.zeros, one.size()); });
  const Schedule schedule = schedule_for(traffic_of(part, values), 1);
  if (part.zeros || is_plain_copy(part, values)) {
    return part.zeros ? "fill" : kernel_name(part.plain(values.source_type().size()), schedule);
  }
  const Pieces pieces(part, values, schedule.caching);
  const Piece& piece = pieces.shapes().front();
  std::string steps;
  const auto add = [&](std::string_view step) { steps.append(steps.empty() ? "" : ", then ").append(step); };
  if (piece.gather) {
    add(piece.gather->kernel_name());
  }
  if (!piece.rows.empty()) {
    add(values.keeps_values() ? "rows" : piece.source_step > 1 ? "cast pixels" : "cast rows");
  }
  if (piece.scatter) {
    add(piece.scatter->kernel_name());
  }
  return steps;
}

}  // namespace restride::cpu
