#pragma once

#include "cuda/move/problem.hpp"

namespace restride::cuda {

/// The rows and generic families: each thread moves a few `Bytes`-wide words straight across, in destination order.
template <int Bytes>
struct DirectKernel {
  static constexpr const char* name = "direct";
  static constexpr int phases = 1;
  static constexpr int words_per_thread = Bytes == 16 ? 2 : 4;
  static constexpr std::uint32_t words_per_block = block_threads * words_per_thread;

  explicit DirectKernel(Problem problem) : source(problem.source), destination(problem.destination) {
    problem.unfold_run(Bytes);
    for (int loop = problem.count; loop-- > 0;) {
      words.add(problem.storage[loop]);
    }
    blocks = divide_up(words.size(), words_per_block);
  }

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) const { return block * words_per_block; }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first, Thread thread) const {
    std::uint32_t index[words_per_thread];
    bool valid[words_per_thread];
    RESTRIDE_UNROLL
    for (int i = 0; i < words_per_thread; ++i) {
      index[i] = first + i * block_threads + thread.index;
      valid[i] = index[i] < words.size();
    }
    Offsets offsets[words_per_thread];
    words.advance(index, offsets);
    Word<Bytes> held[words_per_thread]{};
    RESTRIDE_UNROLL
    for (int i = 0; i < words_per_thread; ++i) {
      if (valid[i]) {
        held[i] = load_global<Word<Bytes>>(source + offsets[i].source);
      }
    }
    RESTRIDE_UNROLL
    for (int i = 0; i < words_per_thread; ++i) {
      if (valid[i]) {
        store_global(destination + offsets[i].destination, held[i]);
      }
    }
  }

  const std::byte* source;
  std::byte* destination;
  Odometer<> words;
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 0;
};

}  // namespace restride::cuda
