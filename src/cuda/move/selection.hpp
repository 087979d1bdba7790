#pragma once

#include <cstdint>
#include <type_traits>

#include "cuda/move/box.hpp"
#include "cuda/move/direct.hpp"
#include "cuda/move/narrow.hpp"
#include "cuda/move/tiled.hpp"

namespace restride::cuda {

/// A larger copy takes several launches, so that every kernel counts in 32 bits. Offsets always have 64.
inline constexpr std::int64_t max_launch_bytes = (std::int64_t{1} << 31) - (1 << 20);

template <class Launch>
void launch_narrow(const NarrowShape& shape, const Problem& problem, const Launch& launch) {
  with_constant<1, 2, 4, 8>(problem.run_bytes, [&](auto size) {
    with_constant<2, 3, 4>(shape.channels, [&](auto channels) {
      if (problem.interleaves) {
        launch(InterleaveKernel<decltype(size)::value, decltype(channels)::value>{shape});
      } else {
        launch(SplitKernel<decltype(size)::value, decltype(channels)::value>{shape});
      }
    });
  });
}

template <class Launch>
void launch_box(const BoxShape& shape, const Launch& launch) {
  with_constant<1, 2, 3>(shape.levels, [&](auto levels) {
    with_constant<1, 2, 4, 8>(
        shape.unit, [&](auto unit) { launch(BoxKernel<decltype(unit)::value, decltype(levels)::value>{shape}); });
  });
}

/// Calls `launch` with each kernel that `problem` needs. The plan has chosen the family; what is left to choose here
/// depends on the pointers' alignment.
template <class Launch>
void launch_kernels(Problem problem, const Launch& launch, std::int64_t launch_bytes = max_launch_bytes) {
  while (problem.bytes() > launch_bytes) {
    launch_kernels(problem.split(), launch, launch_bytes);
  }
  const int word = problem.word_bytes();
  // Rows that allow only narrow words go through a box, which realigns them.
  const bool direct =
      problem.family == Family::generic ? !BoxShape::suits(problem) : problem.source_inner < 0 && word >= 8;
  if (direct) {
    with_constant<1, 2, 4, 8, 16>(word, [&](auto bytes) { launch(DirectKernel<decltype(bytes)::value>(problem)); });
  } else if (const auto narrow = NarrowShape::fit(problem)) {
    launch_narrow(*narrow, problem, launch);
  } else if (const auto tiled = TiledShape::fit(problem)) {
    with_constant<1, 2, 4, 8, 16>(problem.run_bytes,
                                  [&](auto size) { launch(TiledKernel<decltype(size)::value>{*tiled}); });
  } else {
    launch_box(BoxShape(problem), launch);
  }
}

}  // namespace restride::cuda
