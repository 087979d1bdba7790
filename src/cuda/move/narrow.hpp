#pragma once

#include <optional>

#include "cuda/move/problem.hpp"

namespace restride::cuda {

/// An interleave or split of 2 to 4 channels in which every access is an aligned 16 bytes. A group is one such vector
/// from each plane, or the same pixels interleaved.
struct NarrowShape {
  /// Empty if the problem is not of that kind.
  static std::optional<NarrowShape> fit(Problem problem);

  const std::byte* source = nullptr;
  std::byte* destination = nullptr;
  Odometer<> groups;
  std::int64_t plane_stride = 0;
  int channels = 0;
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 0;

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) const { return block * block_threads; }
};

/// Pixels to planes. A thread rearranges one group in registers; the L1 cache joins its neighbouring reads.
template <int Size, int Channels>
struct SplitKernel : NarrowShape {
  static constexpr const char* name = "split";
  static constexpr int phases = 1;

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first, Thread thread) const {
    if (first + thread.index >= groups.size()) {
      return;
    }
    const Offsets at = groups.at(first + thread.index);
    Vector<16> pixels[Channels];
    RESTRIDE_UNROLL
    for (int i = 0; i < Channels; ++i) {
      pixels[i] = load_global<Vector<16>>(source + at.source + 16 * i);
    }
    RESTRIDE_UNROLL
    for (int channel = 0; channel < Channels; ++channel) {
      Vector<16> plane;
      RESTRIDE_UNROLL
      for (int word = 0; word < 4; ++word) {
        plane.word[word] = gather_word<Size>(pixels, word, [=](int pixel) { return pixel * Channels + channel; });
      }
      store_global(destination + at.destination + channel * plane_stride, plane);
    }
  }
};

/// Planes to pixels. No cache joins writes, so the groups pass through shared memory and leave as whole lines.
template <int Size, int Channels>
struct InterleaveKernel : NarrowShape {
  static constexpr const char* name = "interleave";
  static constexpr int phases = 2;

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first, Thread thread) const {
    std::byte* const group_offsets = thread.shared + block_threads * Channels * 16;
    if constexpr (Phase == 0) {
      if (first + thread.index < groups.size()) {
        const Offsets at = groups.at(first + thread.index);
        stage(source + at.source, thread.shared + thread.index * Channels * 16);
        store_shared(group_offsets + thread.index * 8, at.destination);
      }
    } else {
      RESTRIDE_UNROLL
      for (int i = 0; i < Channels; ++i) {
        const std::uint32_t vector = i * block_threads + thread.index;
        const std::uint32_t group = vector / Channels;
        if (first + group < groups.size()) {
          store_global(destination + load_shared<std::int64_t>(group_offsets + group * 8) + vector % Channels * 16,
                       load_shared<Vector<16>>(thread.shared + vector * 16));
        }
      }
    }
  }

  RESTRIDE_KERNEL_CODE void stage(const std::byte* first_plane, std::byte* shared) const {
    Vector<16> planes[Channels];
    RESTRIDE_UNROLL
    for (int channel = 0; channel < Channels; ++channel) {
      planes[channel] = load_global<Vector<16>>(first_plane + channel * plane_stride);
    }
    RESTRIDE_UNROLL
    for (int i = 0; i < Channels; ++i) {
      Vector<16> pixels;
      RESTRIDE_UNROLL
      for (int word = 0; word < 4; ++word) {
        pixels.word[word] = gather_word<Size>(
            planes, 4 * i + word, [](int element) { return element % Channels * (16 / Size) + element / Channels; });
      }
      store_shared(shared + 16 * i, pixels);
    }
  }
};

}  // namespace restride::cuda
