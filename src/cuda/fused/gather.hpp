#pragma once

#include <optional>

#include "cuda/fused/tuned_values.hpp"
#include "cuda/fused/wheel.hpp"

namespace restride::cuda {

/// A cast into long rows of packed pixels, at any alignment, from a source in which neighbouring pixels lie close.
/// A pixel may be padded, or be a single element.
///
/// A row is cut into groups, which are aligned in the destination, and a stretch is a few groups for each lane. Those
/// of one lane are whole pixels apart, so they share their offsets and coefficients.
struct GatherShape {
  static constexpr int groups_per_lane = 4;

  /// Empty if the piece is not of that kind.
  static std::optional<GatherShape> fit(const Piece& piece);

  /// The elements of a group.
  static constexpr int group_size(std::int64_t destination_size) { return destination_size == 4 ? 4 : 8; }

  const std::byte* source = nullptr;
  std::byte* destination = nullptr;
  std::uint32_t first_channel = 0;
  std::uint32_t row_elements = 0;
  Divisor pixel_size;
  std::uint32_t filled = 1;  ///< Of a pixel's elements.
  std::uint32_t channel_step = 0;
  std::int32_t channel_stride = 0;  ///< In the source, as is the next.
  std::int32_t pixel_stride = 0;
  Divisor lanes;
  std::int32_t lane_pixels = 0;  ///< From a lane's group to its next.
  Wheel wheels[max_loops];
  int wheel_count = 0;
  int stretch_wheel = 0;
  std::uint32_t threads = 0;
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 0;
};

/// A thread reads single elements, which the L1 cache joins, and writes vectors.
template <class Types>
struct GatherKernel : GatherShape {
  static constexpr const char* name = "gather";
  static constexpr int phases = 1;
  static constexpr int per_group = group_size(Types::to_size);
  static constexpr int group_bytes = per_group * Types::to_size;

  using Groups = float[groups_per_lane][per_group];

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) const { return block * block_threads; }

  template <int Phase, class Worker>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first_thread, Worker worker) const {
    std::uint32_t index = first_thread + worker.index;
    if (index >= threads) {
      return;
    }
    const std::uint32_t lane = lanes.take_digit(index);
    const std::uint32_t jump = lanes.value() * per_group;
    Position at{0, 0, first_channel};
    std::uint32_t stretch = 0;
    RESTRIDE_NO_UNROLL
    for (int wheel = 0; wheel < wheel_count; ++wheel) {
      const std::uint32_t digit = wheels[wheel].turn(index, at);
      stretch = wheel == stretch_wheel ? digit : stretch;
    }
    // The first group may start before the row. Its place then wraps around, and so lies past the row's end.
    const std::uint32_t early = (reinterpret_cast<std::uintptr_t>(destination) + at.destination) % group_bytes;
    const std::uint32_t in_stretch = lane * per_group - early / Types::to_size;
    const std::uint32_t in_row = stretch * groups_per_lane * jump + in_stretch;

    std::uint32_t held[groups_per_lane][per_group]{};
    std::uint32_t in_pixel[per_group];
    RESTRIDE_UNROLL
    for (int i = 0; i < per_group; ++i) {
      std::uint32_t pixel = in_stretch + jump + i;
      in_pixel[i] = pixel_size.take_digit(pixel);
      std::int32_t offset = (static_cast<std::int32_t>(pixel) - lane_pixels) * pixel_stride +
                            static_cast<std::int32_t>(in_pixel[i]) * channel_stride;
      const std::uint32_t end = in_pixel[i] < filled ? row_elements : 0;
      RESTRIDE_UNROLL
      for (int group = 0; group < groups_per_lane; ++group, offset += lane_pixels * pixel_stride) {
        if (in_row + group * jump + i < end) {
          held[group][i] = worker.template load<Word<Types::from_size>>(source + (at.source + offset));
        }
      }
    }
    Groups groups{};
    if (values.normalizes) {
      convert<true>(held, in_pixel, at.channel, groups);
    } else {
      convert<false>(held, in_pixel, at.channel, groups);
    }
    RESTRIDE_UNROLL
    for (int group = 0; group < groups_per_lane; ++group) {
      const auto offset = static_cast<std::int32_t>((in_stretch + group * jump) * Types::to_size);
      write(groups[group], in_row + group * jump, at.destination + offset, worker);
    }
  }

  template <bool Normalizes>
  RESTRIDE_KERNEL_CODE void convert(const std::uint32_t (&held)[groups_per_lane][per_group],
                                    const std::uint32_t (&in_pixel)[per_group], std::uint32_t channel,
                                    Groups& groups) const {
    RESTRIDE_UNROLL
    for (int i = 0; i < per_group; ++i) {
      if (in_pixel[i] < filled) {
        const Channel with = values.channels[channel + in_pixel[i] * channel_step];
        RESTRIDE_UNROLL
        for (int group = 0; group < groups_per_lane; ++group) {
          groups[group][i] = values.read<Types::from, Normalizes>(held[group][i], with);
        }
      }
    }
  }

  template <class Worker>
  RESTRIDE_KERNEL_CODE void write(const float (&group)[per_group], std::uint32_t in_row, std::int64_t offset,
                                  Worker worker) const {
    Vector<group_bytes> result;
    RESTRIDE_UNROLL
    for (int word = 0; word < group_bytes / 4; ++word) {
      result.word[word] = values.write_word<Types::to>(group + word * 4 / Types::to_size);
    }
    if (in_row <= row_elements - per_group) {
      worker.store(destination + offset, result);
    } else if (in_row + per_group < row_elements + per_group) {
      RESTRIDE_UNROLL
      for (int byte = 0; byte < group_bytes; byte += Types::to_size) {
        if (in_row + byte / Types::to_size < row_elements) {
          const auto element = static_cast<Word<Types::to_size>>(result.word[byte / 4] >> byte % 4 * 8);
          worker.store(destination + (offset + byte), element);
        }
      }
    }
  }

  TunedValues values;
};

}  // namespace restride::cuda
