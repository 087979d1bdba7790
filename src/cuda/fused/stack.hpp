#pragma once

#include <algorithm>

#include "cuda/fused/stack_shape.hpp"
#include "cuda/fused/tile.hpp"

namespace restride::cuda {

/// Each sample has strides of its own, so a thread reads single elements, which the L1 cache joins. It writes vectors.
template <class Map, int Size>
struct StackKernel : StackShape {
  static constexpr const char* name = "stack";
  static constexpr int phases = 1;
  static constexpr int count = group_size(Size);
  // The samples travel as parameters, of which CUDA 12.0 takes 4 KiB, and later ones 32.
#if defined(__CUDACC__) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1201
  static constexpr int max_samples = 32;
#else
  static constexpr int max_samples = 512;
#endif

  struct Share {
    std::uint32_t sample;
    std::uint32_t first_thread;
  };

  [[nodiscard]] RESTRIDE_KERNEL_CODE Share locate(std::uint32_t block) const {
    const std::uint32_t part = sample_blocks.take_digit(block);
    return {block, part * block_threads};
  }

  template <int Phase, class Worker>
  RESTRIDE_KERNEL_CODE void step(const Share& share, Worker worker) const {
    std::uint32_t index = share.first_thread + worker.index;
    if (index >= threads) {
      return;
    }
    const std::uint32_t lane = lanes.take_digit(index);
    const std::uint32_t row = rows.take_digit(index);
    std::uint32_t position = index * rounds * jump + lane * count;
    const Sample& sample = samples[share.sample];
    const Reach along = sample.reaches[walked];

    std::uint32_t offsets[count]{};  // They wrap around, and are right wherever they are used.
    std::uint32_t indices[count];    // Along the walked axis from its `low`, or far from there if another is outside.
    typename Map::Channel held[count];
    RESTRIDE_UNROLL
    for (int i = 0; i < count; ++i) {
      std::uint32_t rest = row * row_length + (position + i < row_length ? position + i : 0);
      bool is_inside = sample.first != nullptr;
      std::uint32_t own_channel = 0;
      indices[i] = 0;
      RESTRIDE_UNROLL
      for (int axis = 0; axis < max_axes; ++axis) {
        const std::uint32_t digit = extents[axis].take_digit(rest);
        const std::uint32_t within = digit - sample.reaches[axis].low;
        offsets[i] += within * sample.reaches[axis].stride;
        is_inside = is_inside && (axis == walked || within < sample.reaches[axis].span);
        indices[i] = axis == walked ? within : indices[i];
        own_channel = axis == channel ? digit : own_channel;
      }
      indices[i] = is_inside ? indices[i] : 1U << 31;
      if constexpr (Map::max_channels > 0) {
        held[i] = map.channels[map.channel_count > 1 ? own_channel : 0];
      }
    }
    const std::uint32_t advance = steps * along.stride;
    const auto address_of = [&](std::uint32_t offset) { return sample.first + static_cast<std::int32_t>(offset); };
    // A thread has only a few bytes in flight, so it asks for the later rounds at once.
    RESTRIDE_UNROLL_4
    for (std::uint32_t round = 1; round < rounds; ++round) {
      if (indices[0] + round * steps < along.span) {
        worker.announce(address_of(offsets[0] + round * advance));
      }
    }

    std::byte* const start = destination + share.sample * sample_bytes + std::size_t{row} * row_length * Size;
    RESTRIDE_NO_UNROLL
    for (int round = 0; round < rounds && position < row_length; ++round, position += jump) {
      const auto read = [&]<class T>(int i, T) {
        const auto outside = element::same_bits<T>(static_cast<Unsigned<sizeof(T)>>(fill));
        return indices[i] < along.span ? worker.template load<T>(address_of(offsets[i])) : outside;
      };
      const Group<Size, count> result = map.template apply<Size, count>(read, [&](int i) { return held[i]; });
      if (aligned) {
        worker.store(start + position * Size, result);
      } else {
        store_part<Size, count>(worker, start + position * Size, result, position, row_length);
      }
      RESTRIDE_UNROLL
      for (int i = 0; i < count; ++i) {
        offsets[i] += advance;
        indices[i] += steps;
      }
    }
  }

  Map map;
  std::byte* destination = nullptr;
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 0;
  Sample samples[max_samples]{};
};

template <int Size, class Map, class Launch>
void launch_samples(const StackPlan& plan, const Map& map, std::byte* destination, const Launch& launch) {
  StackKernel<Map, Size> kernel{StackShape(plan, Size, destination), map};
  for (std::int64_t first = 0; first < plan.count(); first += kernel.max_samples) {
    const std::int64_t count = std::min<std::int64_t>(plan.count() - first, kernel.max_samples);
    for (std::int64_t i = 0; i < count; ++i) {
      kernel.samples[i] = kernel.describe(plan, first + i);
    }
    kernel.destination = destination + first * kernel.sample_bytes;
    kernel.blocks = static_cast<std::uint32_t>(count * kernel.sample_blocks.value());
    launch(kernel);
  }
}

template <class Launch>
void launch_stack(const StackPlan& plan, const ValueMap& values, std::byte* destination, const Launch& launch) {
  with_constant<1, 2, 4, 8>(values.destination_type().size(), [&](auto size) {
    constexpr int bytes = decltype(size)::value;
    if (values.keeps_bits()) {
      launch_samples<bytes>(plan, MoveMap{}, destination, launch);
    } else if constexpr (bytes < 8) {
      const std::int64_t channels = std::max<std::int64_t>(std::ssize(values.coefficients()), 1);
      launch_samples<bytes>(plan, SingleMap(values, 0, channels), destination, launch);
    }
  });
}

}  // namespace restride::cuda
