#include "cpu/move/row_copy.hpp"

#include <algorithm>
#include <functional>

#include "cpu/odometer.hpp"
#include "cpu/pipeline.hpp"
#include "cpu/thread_pool.hpp"

namespace restride::cpu {

void copy_rows(const Plan& plan, const std::byte* source, std::byte* destination, Schedule schedule) {
  // Threads share out bytes and not runs, because there may be only one run.
  const auto copy_range = [&](std::int64_t begin, std::int64_t end) {
    const std::int64_t run = plan.run_bytes();
    Odometer row(plan.loops(), begin / run);
    for (std::int64_t skipped = begin % run; begin < end; skipped = 0) {
      const std::int64_t bytes = std::min(run - skipped, end - begin);
      const std::byte* from = source + row.source() + skipped;
      std::byte* to = destination + row.destination() + skipped;
      row.advance();
      if (schedule.streams()) {
        stream_run(from, to, bytes, source + row.source());
      } else {
        copy_run(from, to, bytes);
      }
      begin += bytes;
    }
    if (schedule.streams()) {
      finish_streaming();
    }
  };
  parallel_for(plan.bytes(), schedule.threads, std::cref(copy_range));
}

}  // namespace restride::cpu
