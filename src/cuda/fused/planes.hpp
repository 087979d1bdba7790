#pragma once

#include <optional>

#include "cuda/fused/pieces.hpp"
#include "cuda/fused/values.hpp"
#include "cuda/fused/wheel.hpp"

namespace restride::cuda {

/// From uint8 pixels of 3 or 4 channels to rows of one channel each, with elements of 2 or 4 bytes, where every access
/// is an aligned vector. A group is as many pixels as make 16 bytes of one channel.
struct PlanesShape {
  /// Empty if the piece is not of that kind.
  static std::optional<PlanesShape> fit(const Piece& piece);

  const std::byte* source = nullptr;
  std::byte* destination = nullptr;
  std::uint32_t first_channel = 0;
  int channels = 1;
  Position plane;  ///< From one channel of a pixel to the next.
  Wheel wheels[max_loops];
  int wheel_count = 0;
  std::uint32_t groups = 1;
};

/// A thread maps one group in registers. The L1 cache joins its neighbouring reads.
template <int Size, int Channels>
struct PlanesKernel : PlanesShape {
  static constexpr const char* name = "planes";
  static constexpr int phases = 1;
  static constexpr int pixels = group_size(Size);

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) const { return block * block_threads; }

  template <int Phase, class Worker>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first, Worker worker) const {
    std::uint32_t index = first + worker.index;
    if (index >= groups) {
      return;
    }
    Position at{0, 0, first_channel};
    RESTRIDE_NO_UNROLL
    for (int wheel = 0; wheel < wheel_count; ++wheel) {
      wheels[wheel].turn(index, at);
    }
    Vector<pixels> held[Channels];
    RESTRIDE_UNROLL
    for (int i = 0; i < Channels; ++i) {
      held[i] = worker.template load<Vector<pixels>>(source + at.source + i * pixels);
    }
    RESTRIDE_UNROLL
    for (int channel = 0; channel < Channels; ++channel) {
      const SingleMap::Channel with = map.channels[at.channel + channel * plane.channel];
      float row[pixels];
      RESTRIDE_UNROLL
      for (int pixel = 0; pixel < pixels; ++pixel) {
        // The last place of 2^23 is 1, so a byte in its low bits adds to it.
        const int byte = pixel * Channels + channel;
        const std::uint32_t sum =
            select_bytes(held[byte / pixels].word[byte % pixels / 4], 0x4B000000, 0x7440 + byte % 4);
        row[pixel] = SingleMap::normalize_quickly<false>(element::same_bits<float>(sum) - 0x1p23F, with);
      }
      worker.store(destination + at.destination + channel * plane.destination, encode<Size>(map.to, row));
    }
  }

  SingleMap map;
  std::uint32_t blocks = divide_up(groups, block_threads);
  std::uint32_t shared_bytes = 0;
};

}  // namespace restride::cuda
