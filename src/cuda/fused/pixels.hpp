#pragma once

#include <optional>

#include "cuda/fused/pieces.hpp"
#include "cuda/fused/values.hpp"
#include "cuda/fused/wheel.hpp"

namespace restride::cuda {

/// An image of 3 or 4 channels, of which one side has packed pixels of bytes and the other has elements of 2 or 4
/// bytes. A group is `group_size` pixels of one row. The wider side has aligned vectors, and a packed destination is
/// dense. Packed results may have zeros after each pixel, up to 4 or 8 elements, and may then be bytes too.
struct PixelShape {
  enum class Way {
    split,  ///< From bytes to planes.
    widen,  ///< From bytes to packed pixels.
    join,   ///< From planes to bytes.
  };

  /// Empty if the piece is not of that kind.
  static std::optional<PixelShape> fit(const Piece& piece);

  Way way = Way::split;
  const std::byte* source = nullptr;
  std::byte* destination = nullptr;
  bool is_aligned = true;         ///< Whether the source's groups start on vectors.
  std::int64_t source_begin = 0;  ///< The offsets between which the source may be read.
  std::int64_t source_end = 0;
  std::uint32_t first_channel = 0;
  int channels = 1;
  int lanes = 1;   ///< The channels and their zeros.
  Position plane;  ///< From one channel of a pixel to the next.
  Wheel wheels[max_loops];
  int wheel_count = 0;
  std::uint32_t groups = 1;
};

/// A thread maps one group in registers, and the L1 cache joins its neighbouring reads. Packed results pass through
/// shared memory, so that a warp writes whole sectors. `Wide` is the size of the wider side's elements.
template <PixelShape::Way Kind, int Wide, int Channels, int Lanes = Channels>
struct PixelKernel : PixelShape {
  static constexpr const char* name = "pixels";
  static constexpr int phases = Kind == Way::split ? 1 : 2;
  static constexpr int size = Kind == Way::join ? 1 : Wide;
  static constexpr int pixels = group_size(size);
  static constexpr int result_bytes = size * pixels;
  using Result = Group<size, pixels>;

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) const { return block * block_threads; }

  template <int Phase, class Worker>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first, Worker worker) const {
    if constexpr (Phase == 1) {
      RESTRIDE_UNROLL
      for (int i = 0; i < Lanes; ++i) {
        if (const std::uint32_t place = i * block_threads + worker.index; first * Lanes + place < groups * Lanes) {
          worker.store(destination + std::int64_t{first * Lanes + place} * result_bytes,
                       worker.template get<Result>(shared_offset(place)));
        }
      }
    } else if (std::uint32_t index = first + worker.index; index < groups) {
      Position at{0, 0, first_channel};
      RESTRIDE_NO_UNROLL
      for (int wheel = 0; wheel < wheel_count; ++wheel) {
        wheels[wheel].turn(index, at);
      }
      SingleMap::Channel with[Channels];
      RESTRIDE_UNROLL
      for (int channel = 0; channel < Channels; ++channel) {
        with[channel] = map.channels[at.channel + channel * plane.channel];
      }
      if constexpr (Kind == Way::join) {
        from_planes(at, with, worker);
      } else {
        from_bytes(at, with, worker);
      }
    }
  }

  SingleMap map;
  std::uint32_t blocks = divide_up(groups, block_threads);
  std::uint32_t shared_bytes = Kind == Way::split ? 0 : block_threads * Lanes * result_bytes;

 private:
  static constexpr int words = pixels * Channels / 4;

  /// Threads that put 4 or 8 results each would meet in the same banks, so each 128 bytes are shuffled in their own
  /// way.
  [[nodiscard]] static RESTRIDE_KERNEL_CODE std::uint32_t shared_offset(std::uint32_t place) {
    constexpr std::uint32_t in_line = 128 / result_bytes;
    return (Lanes % 4 == 0 ? place ^ (place / in_line % Lanes) : place) * result_bytes;
  }

  /// An aligned word, of which the bytes outside the source are 0.
  template <class Worker>
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t load_edge(std::int64_t offset, Worker worker) const {
    if (offset >= source_begin && offset + 4 <= source_end) {
      return worker.template load<std::uint32_t>(source + offset);
    }
    std::uint32_t word = 0;
    RESTRIDE_NO_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (offset + i >= source_begin && offset + i < source_end) {
        word |= std::uint32_t{worker.template load<std::uint8_t>(source + (offset + i))} << 8 * i;
      }
    }
    return word;
  }

  template <class Worker>
  RESTRIDE_KERNEL_CODE void load_bytes(std::int64_t offset, std::uint32_t (&held)[words + 1], Worker worker) const {
    if (is_aligned) {
      RESTRIDE_UNROLL
      for (int i = 0; i < Channels; ++i) {
        const auto vector = worker.template load<Vector<pixels>>(source + offset + i * pixels);
        memcpy(&held[i * pixels / 4], &vector, sizeof vector);
      }
      return;
    }
    const auto shift = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(source + offset) % 4);
    offset -= shift;
    RESTRIDE_UNROLL
    for (int i = 1; i < words; ++i) {
      held[i] = worker.template load<std::uint32_t>(source + offset + 4 * i);
    }
    held[0] = load_edge(offset, worker);
    held[words] = load_edge(offset + 4 * words, worker);
    RESTRIDE_UNROLL
    for (int i = 0; i < words; ++i) {
      held[i] = select_bytes(held[i], held[i + 1], 0x3210 + 0x1111 * shift);
    }
  }

  template <class Worker>
  RESTRIDE_KERNEL_CODE void from_bytes(const Position& at, const SingleMap::Channel* with, Worker worker) const {
    std::uint32_t held[words + 1];
    load_bytes(at.source, held, worker);
    RESTRIDE_UNROLL
    for (int part = 0; part < Lanes; ++part) {
      // Which of the held bytes element `i` of this result comes from, or -1 for a zero.
      const auto byte_of = [part](int i) {
        const int place = Kind == Way::split ? i * Lanes + part : part * pixels + i;
        return place % Lanes < Channels ? place / Lanes * Channels + place % Lanes : -1;
      };
      Result result;
      if constexpr (Wide == 1) {
        result =
            pack<1, pixels>([&](int i) { return byte_of(i) < 0 ? 0 : held[byte_of(i) / 4] >> byte_of(i) % 4 * 8; });
      } else {
        float row[pixels]{};
        RESTRIDE_UNROLL
        for (int i = 0; i < pixels; ++i) {
          if (const int byte = byte_of(i); byte >= 0) {
            // The last place of 2^23 is 1, so a byte in its low bits adds to it.
            const std::uint32_t sum = select_bytes(held[byte / 4], 0x4B000000, 0x7440 + byte % 4);
            row[i] =
                SingleMap::normalize_quickly<false>(element::same_bits<float>(sum) - 0x1p23F, with[byte % Channels]);
          }
        }
        result = encode<size>(map.to, row);
      }
      if constexpr (Kind == Way::split) {
        worker.store(destination + at.destination + part * plane.destination, result);
      } else {
        worker.put(shared_offset(worker.index * Lanes + part), result);
      }
    }
  }

  template <class Worker>
  RESTRIDE_KERNEL_CODE void from_planes(const Position& at, const SingleMap::Channel* with, Worker worker) const {
    constexpr int in_vector = 16 / Wide;
    Vector<16> held[Channels][pixels / in_vector];
    RESTRIDE_UNROLL
    for (int channel = 0; channel < Channels; ++channel) {
      RESTRIDE_UNROLL
      for (int i = 0; i < pixels / in_vector; ++i) {
        held[channel][i] = worker.template load<Vector<16>>(source + at.source + channel * plane.source + 16 * i);
      }
    }
    RESTRIDE_UNROLL
    for (int part = 0; part < Channels; ++part) {
      const auto read = [&]<class T>(int i, T) {
        const int pixel = (part * pixels + i) / Channels;
        const Vector<16>& vector = held[(part * pixels + i) % Channels][pixel / in_vector];
        if constexpr (sizeof(T) == Wide) {
          return element::same_bits<T>(element_of<Wide, in_vector>(vector, pixel % in_vector));
        } else {
          return T{};  // The source has no such type.
        }
      };
      worker.put(shared_offset(worker.index * Lanes + part),
                 map.apply<size, pixels>(read, [&](int i) { return with[(part * pixels + i) % Channels]; }));
    }
  }
};

}  // namespace restride::cuda
