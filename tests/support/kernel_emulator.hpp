#pragma once

#include "cuda/thread.hpp"

namespace restride::testing {

/// Runs one block of a CUDA kernel on the CPU, thread by thread and phase by phase.
template <int Phase = 0, class Kernel>
void emulate_block(const Kernel& kernel, std::uint32_t block, std::byte* shared) {
  const auto place = kernel.locate(block);
  for (std::uint32_t i = 0; i < cuda::block_threads; ++i) {
    // Odd blocks run their threads backwards, so that a result cannot depend on their order.
    kernel.template step<Phase>(place, {block % 2 == 0 ? i : cuda::block_threads - 1 - i, shared});
  }
  if constexpr (Phase + 1 < Kernel::phases) {
    emulate_block<Phase + 1>(kernel, block, shared);
  }
}

}  // namespace restride::testing
