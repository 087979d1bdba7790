// The choices that follow from the size of a copy and of the machine.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>

namespace restride::cpu {

enum class Caching {
  cached,      ///< Both sides are taken to be in the cache.
  prefetched,  ///< Both are fetched a tile ahead, if a `PrefetchTrial` finds that faster.
  streamed,    ///< The source is fetched ahead, and the output bypasses the cache.
};

struct Schedule {
  int threads = 1;
  Caching caching = Caching::cached;

  [[nodiscard]] bool streams() const { return caching == Caching::streamed; }
};

/// For any copy that reads and writes `traffic` bytes in all, on at most `threads` threads (0: the default).
[[nodiscard]] Schedule schedule_for(std::int64_t traffic, int threads);
/// Notes that such a copy has ended, so that the next one knows whether the threads are still awake.
void note_end(std::int64_t traffic);

/// Fetching ahead can double the speed of tiles that come from main memory, and slows those in the cache by up to a
/// third. Size does not tell where they are, so a copy times its first tiles both ways. Its threads share one trial.
class PrefetchTrial {
 public:
  /// Moves the tiles from `begin` to `end`, and returns their bytes.
  using Move = std::function<std::int64_t(std::int64_t begin, std::int64_t end, bool prefetches)>;

  explicit PrefetchTrial(Caching caching) : caching_(caching) {}

  /// Calls `move` on parts that make up the range.
  void run(std::int64_t begin, std::int64_t end, const Move& move);

 private:
  Caching caching_;
  std::atomic<std::size_t> started_{0};
  std::array<std::atomic<float>, 4> speeds_{};  ///< Without, with, with and without. 0 until it is known.
};

}  // namespace restride::cpu
