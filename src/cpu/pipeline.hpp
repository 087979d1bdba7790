// The memory traffic of a large copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cpu/move/tile.hpp"

namespace restride::cpu {

/// Keeps memory busy while a kernel shuffles one tile in the cache: in small steps, it prefetches the next tile and
/// streams out the previous one.
struct Pipeline {
  /// A kernel takes one step each time it has moved this much.
  static constexpr std::int64_t step_bytes = 1024;

  /// A position in a list of stretches.
  struct Cursor {
    const std::int64_t* next = nullptr;
    const std::int64_t* last = nullptr;
    std::int64_t stretch_bytes = 0;
    std::int64_t lines_per_step = 0;
    std::int64_t lines_left = 0;  ///< In the current stretch.

    [[nodiscard]] bool done() const { return next == last && lines_left == 0; }
  };

  /// One side of a tile that is being prefetched.
  struct Fetch {
    Cursor cursor;
    const std::byte* first = nullptr;
    std::uintptr_t at = 0;
  };

  /// Queues `tile` for prefetching, in place of whatever is queued. The pointers are its first run on each side.
  void prefetch(const Tile& tile, const std::byte* from, const std::byte* to);
  /// Queues a staged tile for streaming; the previous one must be drained. `buffer` has a spare line before it. If
  /// `continued`, each stretch of the next tile starts where this one's ends, and the line they share is left to it.
  void stream(const Tile& tile, std::byte* buffer, std::byte* first, bool continued);
  void step(std::int64_t count);
  /// Does all that is queued.
  void drain();

  Fetch reads;
  Fetch overwrites;

  Cursor writes;
  std::byte* destination = nullptr;
  std::byte* stretch = nullptr;  ///< The next one in the buffer.
  std::int64_t pitch = 0;
  const std::byte* write_from = nullptr;
  std::byte* write_to = nullptr;
  std::int64_t tail_bytes = 0;  ///< What follows the current stretch's whole lines.

  std::vector<std::byte> seams;  ///< For each stretch, a line that ends with the tail left to the next tile.
  std::byte* seam = nullptr;     ///< That of the next stretch.
  bool takes_seams = false;
  bool leaves_seams = false;
};

/// Turns a kernel's progress into steps. As a local variable, its count stays in a register.
class Pacer {
 public:
  explicit Pacer(Pipeline& pipeline) : pipeline_(&pipeline) {}

  void moved(std::int64_t bytes) {
    pending_ += static_cast<std::uint64_t>(bytes);
    if (pending_ >= Pipeline::step_bytes) {
      pipeline_->step(static_cast<std::int64_t>(pending_ / Pipeline::step_bytes));
      pending_ %= Pipeline::step_bytes;
    }
  }

 private:
  Pipeline* pipeline_;
  std::uint64_t pending_ = 0;
};

/// As `memcpy`, but without the string instruction that it picks for a few KB, which is slow to start.
void copy_run(const std::byte* from, std::byte* to, std::int64_t bytes);

/// Copies past the cache. Near its end it prefetches from `upcoming`, where the next run starts.
void stream_run(const std::byte* from, std::byte* to, std::int64_t bytes, const std::byte* upcoming);

/// Orders this thread's streaming stores before its later stores, so that other threads can be told of them.
void finish_streaming();

}  // namespace restride::cpu
