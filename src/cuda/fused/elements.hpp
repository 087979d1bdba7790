#pragma once

#include "cuda/fused/pieces.hpp"
#include "cuda/fused/values.hpp"
#include "cuda/fused/wheel.hpp"

namespace restride::cuda {

/// Any piece, an element for each thread: those with gaps in the destination, tiny rows, or misaligned elements.
template <class Map>
struct ElementKernel {
  static constexpr const char* name = "elements";
  static constexpr int phases = 1;

  ElementKernel(const Piece& piece, const Map& values)
      : source(piece.part.zeros ? nullptr : piece.first_source()),
        destination(piece.first_destination()),
        fill(piece.fill),
        first_channel(static_cast<std::uint32_t>(piece.part.channel - ChannelRange(piece.part).first)),
        elements(static_cast<std::uint32_t>(piece.part.size())),
        source_size(static_cast<int>(piece.source_size)),
        size(static_cast<int>(piece.destination_size)),
        aligned(piece.aligned()),
        blocks(divide_up(elements, block_threads)),
        map(values) {
    for (const FusedLoop& loop : piece.byte_loops()) {
      wheels[wheel_count++] = Wheel(loop);
    }
  }

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) const { return block * block_threads; }

  template <int Phase, class Worker>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first, Worker worker) const {
    std::uint32_t index = first + worker.index;
    if (index >= elements) {
      return;
    }
    Position at{0, 0, first_channel};
    bool reads = source != nullptr;
    RESTRIDE_NO_UNROLL
    for (int i = 0; i < wheel_count; ++i) {
      reads &= wheels[i].turn(index, at) < wheels[i].filled_digits;
    }
    std::uint64_t bits = fill;
    if (reads) {
      bits = load(source + at.source, worker);
      bits = size == 1   ? convert<1>(bits, at.channel)
             : size == 2 ? convert<2>(bits, at.channel)
             : size == 4 ? convert<4>(bits, at.channel)
                         : convert<8>(bits, at.channel);
    }
    store(destination + at.destination, bits, worker);
  }

  const std::byte* source;  ///< Null if all is padding.
  std::byte* destination;
  std::uint64_t fill;
  std::uint32_t first_channel;
  std::uint32_t elements;
  int source_size;
  int size;
  bool aligned;
  Wheel wheels[max_loops];
  int wheel_count = 0;
  std::uint32_t blocks;
  std::uint32_t shared_bytes = 0;
  Map map;

 private:
  template <int Size>
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint64_t convert(std::uint64_t bits, std::uint32_t channel) const {
    const auto read = [&]<class T>(int, T) { return element::same_bits<T>(static_cast<Unsigned<sizeof(T)>>(bits)); };
    const auto with = [&](int) {
      if constexpr (Map::max_channels > 0) {
        return map.channels[channel];
      } else {
        return NoChannel{};
      }
    };
    return element_of<Size, 1>(map.template apply<Size, 1>(read, with), 0);
  }

  template <class Worker>
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint64_t load(const std::byte* address, Worker worker) const {
    if (aligned && source_size > 1) {
      return source_size == 2   ? worker.template load<std::uint16_t>(address)
             : source_size == 4 ? worker.template load<std::uint32_t>(address)
                                : worker.template load<std::uint64_t>(address);
    }
    std::uint64_t bits = 0;
    RESTRIDE_NO_UNROLL
    for (int i = source_size; i-- > 0;) {
      bits = bits << 8 | worker.template load<std::uint8_t>(address + i);
    }
    return bits;
  }

  template <class Worker>
  RESTRIDE_KERNEL_CODE void store(std::byte* address, std::uint64_t bits, Worker worker) const {
    if (!aligned || size == 1) {
      RESTRIDE_NO_UNROLL
      for (int i = 0; i < size; ++i, bits >>= 8) {
        worker.store(address + i, static_cast<std::uint8_t>(bits));
      }
    } else if (size == 2) {
      worker.store(address, static_cast<std::uint16_t>(bits));
    } else if (size == 4) {
      worker.store(address, static_cast<std::uint32_t>(bits));
    } else {
      worker.store(address, bits);
    }
  }
};

}  // namespace restride::cuda
