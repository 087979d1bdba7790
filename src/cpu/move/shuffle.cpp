#include "cpu/move/shuffle.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace restride::cpu {
namespace {

/// In a shorter stretch, too much is lost where the last block overlaps the one before. A longer one is slow to set up.
constexpr std::int64_t min_stretch = 3 * block_bytes;
constexpr std::int64_t max_stretch = 16 * block_bytes;

/// Where each byte of the stretch comes from.
class Origins {
 public:
  explicit Origins(std::int64_t run) : count_(run) { std::iota(table_.begin(), table_.begin() + run, 0); }

  void repeat(std::int64_t times, std::int64_t stride) {
    for (std::int64_t at = count_; at < times * count_; ++at) {
      table_[at] = table_[at - count_] + stride;
    }
    count_ *= times;
  }

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::span<const std::int64_t> all() const { return std::span(table_).first(count_); }

 private:
  std::array<std::int64_t, max_stretch> table_{};
  std::int64_t count_;
};

/// The steps of a long loop that make a stretch: whole blocks if that is possible.
std::int64_t choose_part(std::int64_t step_bytes) {
  const std::int64_t period = std::lcm(step_bytes, block_bytes);
  const std::int64_t stretch = period < min_stretch ? std::lcm(period, min_stretch) : period;
  return std::min(stretch, max_stretch) / step_bytes;
}

/// Covers `origins` with the fewest windows, of which none starts after `last_start`. Returns how many it added.
std::size_t add_windows(std::span<const std::int64_t> origins, std::int64_t last_start, Shuffle& shuffle) {
  constexpr std::int64_t none = std::numeric_limits<std::int64_t>::max();
  std::size_t count = 0;
  for (std::int64_t lowest = std::ranges::min(origins); lowest != none; ++count) {
    Shuffle::Window& window = shuffle.windows.emplace_back();
    window.source = std::min(lowest, last_start);
    const std::int64_t end = window.source + block_bytes;
    lowest = none;
    for (std::size_t at = 0; at < origins.size(); ++at) {
      const std::int64_t origin = origins[at];
      const bool inside = origin >= window.source && origin < end;
      window.picks[at] = inside ? static_cast<std::uint8_t>(origin - window.source) : Shuffle::elsewhere;
      lowest = std::min(lowest, origin >= end ? origin : none);
    }
  }
  return count;
}

}  // namespace

Shuffle find_shuffle(std::span<const Loop> loops, std::int64_t run, double mean_windows) {
  if (run >= block_bytes || mean_windows < 1) {
    return {};
  }
  Shuffle shuffle;
  Origins origins(run);
  for (const Loop& loop : loops) {
    if (origins.count() >= min_stretch || loop.destination_stride != origins.count()) {
      break;
    }
    if (loop.extent * origins.count() > max_stretch) {
      shuffle.part = choose_part(origins.count());
      origins.repeat(shuffle.part, loop.source_stride);
      break;
    }
    origins.repeat(loop.extent, loop.source_stride);
    ++shuffle.whole_loops;
  }
  const std::int64_t bytes = origins.count();
  const auto [lowest, highest] = std::ranges::minmax(origins.all());
  const std::int64_t last_start = highest + 1 - block_bytes;
  if (bytes < block_bytes || last_start < lowest) {
    return {};
  }
  const auto budget = static_cast<std::size_t>(mean_windows * static_cast<double>(bytes) / block_bytes);
  shuffle.windows.reserve(budget + block_bytes);
  shuffle.blocks.reserve(max_stretch / block_bytes);
  for (std::int64_t next = 0; next < bytes; next += block_bytes) {
    const std::int64_t output = std::min(next, bytes - block_bytes);
    const std::size_t windows = add_windows(origins.all().subspan(output, block_bytes), last_start, shuffle);
    if (windows > max_windows || shuffle.windows.size() > budget) {
      return {};
    }
    shuffle.blocks.push_back({output, windows});
  }
  return shuffle;
}

}  // namespace restride::cpu
