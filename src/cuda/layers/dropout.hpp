#pragma once

#include <cmath>

#include "cuda/layers/lanes.hpp"

namespace restride::cuda {

/// Philox 4x32 with 10 rounds (Salmon, Moraes, Dror and Shaw, 2011): 128 random bits for each counter and key.
RESTRIDE_KERNEL_CODE Vector<16> philox(Vector<16> counter, std::uint64_t key) {
  auto low_key = static_cast<std::uint32_t>(key);
  auto high_key = static_cast<std::uint32_t>(key >> 32);
  RESTRIDE_UNROLL
  for (int round = 0; round < 10; ++round, low_key += 0x9E3779B9, high_key += 0xBB67AE85) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * counter.word[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * counter.word[2];
    counter = {static_cast<std::uint32_t>(second >> 32) ^ counter.word[1] ^ low_key, static_cast<std::uint32_t>(second),
               static_cast<std::uint32_t>(first >> 32) ^ counter.word[3] ^ high_key, static_cast<std::uint32_t>(first)};
  }
  return counter;
}

struct RestartKernel {
  static constexpr int phases = 1;

  MaskCounter* counter;
  std::uint64_t seed;
  std::uint32_t blocks = 1;
  std::uint32_t shared_bytes = 0;

  [[nodiscard]] static RESTRIDE_KERNEL_CODE int locate(std::uint32_t) { return 0; }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(int, Thread thread) const {
    if (thread.index == 0) {
      *counter = {seed, 0, 0};
    }
  }
};

/// Works on the groups of 8 elements that share a byte of the mask.
template <class T>
struct DropoutKernel {
  static constexpr int phases = 2;
  static constexpr int per_thread = sizeof(T) == 2 ? 2 : 1;  ///< Groups.
  static constexpr int per_read = 16 / sizeof(T);
  using Items = Packed<T, per_read>;

  const std::byte* x;
  std::byte* y;
  std::uint8_t* mask;
  MaskCounter* counter;
  std::uint32_t elements;
  std::uint32_t threshold;  ///< An element is dropped if its 32 random bits are less.
  RealFor<T> gain;
  std::uint32_t blocks = divide_up(elements, block_threads* per_thread * 8);
  std::uint32_t shared_bytes = 0;

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) const {
    return block * block_threads * per_thread;
  }

  /// An element's low 16 random bits are drawn only if its high ones equal the threshold's.
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t draw(std::uint32_t group) const {
    const std::uint64_t masks = counter->masks;
    std::uint32_t kept = 0;
    std::uint32_t open = 0xFF;
    RESTRIDE_NO_UNROLL
    for (std::uint32_t half = 0; half < 2 && open != 0; ++half) {
      const Vector<16> bits = philox(
          {group, half, static_cast<std::uint32_t>(masks), static_cast<std::uint32_t>(masks >> 32)}, counter->seed);
      const std::uint32_t bound = half == 0 ? threshold >> 16 : threshold & 0xFFFF;
      std::uint32_t above = 0;
      std::uint32_t equal = 0;
      RESTRIDE_UNROLL
      for (int i = 0; i < 8; ++i) {
        const std::uint32_t value = bits.word[i / 2] >> (i % 2 * 16) & 0xFFFF;
        above |= value > bound ? 1U << i : 0;
        equal |= value == bound ? 1U << i : 0;
      }
      kept |= above & open;
      open &= equal;
    }
    return kept | open;
  }

  /// The last block to finish moves the counter on. By then all have read it.
  RESTRIDE_KERNEL_CODE void count_block() const {
#ifdef __CUDA_ARCH__
    const std::uint32_t earlier = atomicAdd(&counter->finished_blocks, 1);
#else
    const std::uint32_t earlier = counter->finished_blocks++;
#endif
    if (earlier == blocks - 1) {
      counter->finished_blocks = 0;
      ++counter->masks;
    }
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first, Thread thread) const {
    if constexpr (Phase == 1) {
      if (counter != nullptr && thread.index == 0) {
        count_block();
      }
    } else {
      Items held[per_thread][8 / per_read]{};
      RESTRIDE_UNROLL
      for (int i = 0; i < per_thread; ++i) {
        const std::size_t group = first + thread.index + i * block_threads;
        RESTRIDE_UNROLL
        for (int read = 0; read < 8 / per_read; ++read) {
          if (group < elements / 8) {
            held[i][read] = Items::load(x + group * 8 * sizeof(T) + read * 16);
          }
        }
      }
      RESTRIDE_UNROLL
      for (int i = 0; i < per_thread; ++i) {
        if (const std::uint32_t group = first + thread.index + i * block_threads; group * 8 < elements) {
          finish(group, held[i]);
        }
      }
    }
  }

  RESTRIDE_KERNEL_CODE void finish(std::size_t group, const Items (&held)[8 / per_read]) const {
    const std::uint32_t kept = counter != nullptr ? draw(group) : mask[group];
    if (counter != nullptr) {
      mask[group] = static_cast<std::uint8_t>(kept);
    }
    if (group == elements / 8) {
      RESTRIDE_NO_UNROLL
      for (std::size_t at = group * 8; at < elements; ++at) {
        const RealFor<T> value = load_real<T>(x + at * sizeof(T)) * ((kept >> at % 8 & 1) != 0 ? gain : 0);
        Packed<T, 1>::pack(&value).store(y + at * sizeof(T));
      }
      return;
    }
    RESTRIDE_UNROLL
    for (int read = 0; read < 8 / per_read; ++read) {
      RealFor<T> values[per_read];
      held[read].unpack(values);
      RESTRIDE_UNROLL
      for (int i = 0; i < per_read; ++i) {
        values[i] *= (kept >> (read * per_read + i) & 1) != 0 ? gain : 0;
      }
      Items::pack(values).store(y + group * 8 * sizeof(T) + read * 16);
    }
  }
};

template <class Launch>
void launch_work(const Dropout& work, const Scratch&, const Launch& launch) {
  if (work.seed) {
    launch(RestartKernel{work.counter, *work.seed});
  }
  with_float(work.x.dtype(), [&]<class T>(T) {
    launch(DropoutKernel<T>{static_cast<const std::byte*>(work.x.data()),
                            static_cast<std::byte*>(work.y.mutable_data()), static_cast<std::uint8_t*>(work.mask),
                            work.counter, static_cast<std::uint32_t>(work.x.layout().size()),
                            static_cast<std::uint32_t>(std::ldexp(work.probability, 32)),
                            static_cast<RealFor<T>>(1 / (1 - work.probability))});
  });
}

}  // namespace restride::cuda
