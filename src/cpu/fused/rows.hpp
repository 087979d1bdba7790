// The kernels that cast and normalise. Each takes one row, which is contiguous in the destination.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/pipeline.hpp"
#include "plan/value_map.hpp"

namespace restride::cpu {

struct Row {
  static constexpr std::int64_t overhang = 16;
  /// The progress that one element counts as.
  static constexpr std::int64_t paced_bytes = 4;

  const std::byte* source = nullptr;
  std::byte* destination = nullptr;
  std::int64_t count = 0;
  /// Multipliers, subtrahends and divisors, `pitch` values apart, in the arithmetic's type. Null for a cast alone.
  const void* coefficients = nullptr;
  std::int64_t pitch = 0;
  /// The row's coefficients repeat after this many, and are listed for `overhang` more. If 1, only one is listed.
  std::int64_t period = 1;
  bool divides = true;     ///< If not, every divisor is 1.
  bool streams = false;    ///< Whether the output may bypass the cache.
  Pacer* pacer = nullptr;  ///< If not null, it is told of the progress.
  /// The distance between the source's elements. Only `channel_kernel` takes more than 1.
  std::int64_t source_step = 1;

  void report(std::int64_t elements) const {
    if (pacer != nullptr) {
      pacer->moved(elements * paced_bytes);
    }
  }
};

using RowKernel = void (*)(const ValueMap& values, const Row& row);

/// Takes any pair of types, in batches that pass through a wide one.
void map_batches(const ValueMap& values, const Row& row);

/// Casts a row of at least `Row::overhang` between float32 and a 16-bit float. Null without vector instructions.
using HalfKernel = void (*)(const Row& row);
[[nodiscard]] HalfKernel half_kernel(element::Number half, bool widens);

/// The fastest kernel for these types on the instruction set in use.
[[nodiscard]] RowKernel row_kernel(const ValueMap& values);

/// The kernel for one channel of 8-bit pixels, or null if there is none for these types and this instruction set. The
/// row has a step of 3 or 4, a period of 1, and at least `Row::overhang` elements.
[[nodiscard]] RowKernel channel_kernel(const ValueMap& values);

}  // namespace restride::cpu
