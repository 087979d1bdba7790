#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "cuda/odometer.hpp"

namespace restride::cuda {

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

}  // namespace restride::cuda
