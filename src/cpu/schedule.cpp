#include "cpu/schedule.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "cpu/machine.hpp"
#include "cpu/thread_pool.hpp"

namespace restride::cpu {
namespace {

/// Waking a thread takes about as long as reading and writing this much in all.
constexpr std::int64_t min_traffic_per_thread = std::int64_t{1} << 20;
/// The same for a thread that is still awake, because one copy follows another.
constexpr std::int64_t min_traffic_per_awake_thread = std::int64_t{128} << 10;

thread_local std::chrono::steady_clock::time_point last_end;

}  // namespace

Schedule schedule_for(std::int64_t traffic, int threads) {
  if (traffic < 2 * min_traffic_per_awake_thread) {
    return {};
  }
  const bool follows = std::chrono::steady_clock::now() - last_end < spin_time;
  const std::int64_t useful = traffic / (follows ? min_traffic_per_awake_thread : min_traffic_per_thread);
  if (useful <= 1) {
    return {};
  }
  const int allowed = threads > 0 ? std::min(threads, max_threads) : default_threads();
  // Other cores and data leave a copy only a part of the cache.
  const Caching caching = traffic > cache_bytes()       ? Caching::streamed
                          : traffic > cache_bytes() / 4 ? Caching::prefetched
                                                        : Caching::cached;
  return {static_cast<int>(std::min<std::int64_t>(useful, allowed)), caching};
}

void note_end(std::int64_t traffic) {
  if (traffic >= 2 * min_traffic_per_awake_thread) {
    last_end = std::chrono::steady_clock::now();
  }
}

void PrefetchTrial::run(std::int64_t begin, std::int64_t end, const Move& move) {
  if (caching_ != Caching::prefetched) {
    move(begin, end, caching_ != Caching::cached);
    return;
  }
  constexpr std::int64_t tiles_in_timing = 4;
  while (begin < end && started_ < speeds_.size()) {
    if (const std::size_t turn = started_++; turn < speeds_.size()) {
      const std::int64_t stop = std::min(end, begin + tiles_in_timing);
      const auto start = std::chrono::steady_clock::now();
      const auto bytes = static_cast<float>(move(std::exchange(begin, stop), stop, turn == 1 || turn == 2));
      speeds_[turn] = bytes / static_cast<float>((std::chrono::steady_clock::now() - start).count() + 1);
    }
  }
  if (begin < end) {
    // The better of two, because a page fault or an interrupt can spoil one.
    move(begin, end, std::max<float>(speeds_[1], speeds_[2]) >= std::max<float>(speeds_[0], speeds_[3]));
  }
}

}  // namespace restride::cpu
