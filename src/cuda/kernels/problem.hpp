#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "plan/plan.hpp"

namespace restride::cuda {

/// A plan's loops, and one more for the words of a run.
inline constexpr int max_loops = max_rank + 1;

/// The least that the L2 cache reads from memory, or writes to it.
inline constexpr int sector_bytes = 32;

/// A plan, or a part of one, bound to its pointers.
struct Problem {
  Problem(const Plan& plan, const std::byte* source_first, std::byte* destination_first);

  [[nodiscard]] std::span<const Loop> loops() const { return {storage.data(), static_cast<std::size_t>(count)}; }
  [[nodiscard]] std::int64_t bytes() const;
  /// The widest access, up to 16 bytes, that every run allows on both sides.
  [[nodiscard]] int word_bytes() const;
  /// Cuts the longest dimension in two, keeps the first part and returns the second. Alignment is kept where it can be.
  [[nodiscard]] Problem split();
  /// Makes the run's `word`-byte pieces the last loop.
  void unfold_run(int word);
  /// Walks a loop backwards on both sides, which moves the same bytes.
  void reverse(int loop);

  const std::byte* source;
  std::byte* destination;
  std::array<Loop, max_loops> storage{};
  int count;
  std::int64_t run_bytes;
  Family family;
  int source_inner;
  bool interleaves;
};

/// The largest power of two, up to 16, that divides all the values added.
class Alignment {
 public:
  Alignment& add(std::int64_t value) {
    bits_ |= static_cast<std::uint64_t>(value);
    return *this;
  }
  Alignment& add(const void* pointer) { return add(reinterpret_cast<std::intptr_t>(pointer)); }
  [[nodiscard]] int bytes() const { return static_cast<int>(bits_ & -bits_); }

 private:
  std::uint64_t bits_ = 16;
};

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

}  // namespace restride::cuda
