#pragma once

#include "cuda/odometer.hpp"
#include "plan/stack_plan.hpp"
#include "plan/value_map.hpp"

namespace restride::cuda {

/// Whether the kernel takes these samples, for a batch that is dense in the plan's format.
bool can_stack(const StackPlan& plan, const ValueMap& values, const void* destination);

/// How threads cover one sample of a batch. A *row* is the axes from the *walked* one inwards. A thread takes one group
/// of a row's elements, and then those a whole number of steps further along that axis.
struct StackShape {
  static constexpr int max_axes = 4;
  static constexpr int rounds = 16;

  /// As a `StackPlan::Reach`, in bytes.
  struct Reach {
    std::int32_t stride = 0;
    std::int32_t low = 0;
    std::uint32_t span = 1;
  };
  struct Sample {
    const std::byte* first = nullptr;
    Reach reaches[max_axes];
  };

  /// `size` is that of the batch's elements.
  StackShape(const StackPlan& plan, std::int64_t size, const void* destination);
  [[nodiscard]] Sample describe(const StackPlan& plan, std::int64_t sample) const;

  // The axes whose extent is not 1, fastest first.
  int places[max_axes]{};  ///< In the plan's window.
  Divisor extents[max_axes];
  int axis_count = 0;
  int walked = 0;
  int channel = -1;

  std::int64_t sample_bytes;
  std::uint64_t fill;
  std::uint32_t row_length = 1;
  std::uint32_t steps = 1;  ///< From a thread's group to its next, along the walked axis,
  std::uint32_t jump = 0;   ///< and in the row.
  bool aligned = false;     ///< Whether groups can be written as vectors.
  Divisor lanes;
  Divisor rows;
  std::uint32_t threads = 0;
  Divisor sample_blocks;
};

}  // namespace restride::cuda
