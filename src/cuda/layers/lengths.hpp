// Sequences of different lengths: bringing those to the GPU, and zeroing what lies past them.
#pragma once

#include <algorithm>

#include "cuda/layers/work.hpp"
#include "cuda/odometer.hpp"

namespace restride::cuda {

struct LengthsKernel {
  static constexpr int phases = 1;
  static constexpr std::uint32_t blocks = 1;
  static constexpr std::uint32_t shared_bytes = 0;

  int* destination;
  std::uint32_t count;
  int values[block_threads];

  [[nodiscard]] static RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) { return block; }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t /*block*/, Thread thread) const {
    if (thread.index < count) {
      destination[thread.index] = values[thread.index];
    }
  }
};

template <class Launch>
void launch_work(const Lengths& work, const Scratch& /*scratch*/, const Launch& launch) {
  for (std::size_t first = 0; first < work.values.size(); first += block_threads) {
    const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(work.values.size() - first, block_threads));
    LengthsKernel kernel{work.destination + first, count, {}};
    std::ranges::copy(work.values.subspan(first, count), kernel.values);
    launch(kernel);
  }
}

/// A block takes some steps of one head.
struct TailsKernel {
  static constexpr int phases = 1;
  static constexpr std::uint32_t shared_bytes = 0;
  static constexpr std::uint32_t block_steps = 128;

  std::byte* data;
  const int* lengths;
  std::int64_t sample_stride, head_stride, step_stride;
  std::uint32_t steps;
  Divisor words, parts, heads;
  std::uint32_t blocks;

  [[nodiscard]] static RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) { return block; }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t sample, Thread thread) const {
    const std::uint32_t begin = parts.take_digit(sample) * block_steps;
    const std::uint32_t head = heads.take_digit(sample);
    const auto length = static_cast<std::uint32_t>(lengths[sample]);
    const std::uint32_t first = length > begin ? length : begin;
    const std::uint32_t end = steps < begin + block_steps ? steps : begin + block_steps;
    for (std::uint32_t item = thread.index; first < end && item < (end - first) * words.value();
         item += block_threads) {
      std::uint32_t row = item;
      const std::int64_t word = words.take_digit(row);
      store_global(data + sample * sample_stride + head * head_stride + (first + row) * step_stride + 4 * word,
                   std::uint32_t{0});
    }
  }
};

template <class Launch>
void launch_work(const Tails& work, const Scratch& /*scratch*/, const Launch& launch) {
  const std::span<const std::int64_t> extents = work.sequences.layout().extents();
  const std::span<const std::int64_t> strides = work.sequences.layout().strides();
  const std::int64_t size = work.sequences.dtype().size();
  const std::int64_t parts = divide_up(extents[2], TailsKernel::block_steps);
  launch(TailsKernel{static_cast<std::byte*>(work.sequences.mutable_data()), work.lengths, strides[0] * size,
                     strides[1] * size, strides[2] * size, static_cast<std::uint32_t>(extents[2]),
                     Divisor(extents[3] * size / 4), Divisor(parts), Divisor(extents[1]),
                     static_cast<std::uint32_t>(extents[0] * extents[1] * parts)});
}

}  // namespace restride::cuda
