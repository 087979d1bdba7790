#pragma once

#include <algorithm>

#include "cuda/layers/lanes.hpp"

namespace restride::cuda {

/// What both directions know of the image and its windows. Strides and offsets count elements.
struct PatchGeometry {
  explicit PatchGeometry(const Patches& work)
      : channels(work.image.layout().extents()[1]),
        length(static_cast<std::uint32_t>(work.patches.layout().extents()[1])),
        channels_last(work.channels_last) {
    const Layout& layout = work.image.layout();
    for (int i = 0; i < 3; ++i) {
      const int axis = layout.rank() - 3 + i;
      extent[i] = axis < 2 ? 1 : static_cast<std::int32_t>(layout.extents()[axis]);
      stride[i] = axis < 2 ? 0 : static_cast<std::int32_t>(layout.strides()[axis]);
      before[i] = work.windows.before[i];
      size[i] = Divisor(work.windows.size[i]);
      step[i] = Divisor(work.windows.stride[i]);
      positions[i] = Divisor(work.windows.positions[i]);
      taps *= work.windows.size[i];
      places *= work.windows.positions[i];
    }
    sample_stride = layout.size() / layout.extents()[0];
    channel_stride = static_cast<std::int32_t>(layout.strides()[1]);
  }

  Divisor channels;
  std::uint32_t length;  ///< Of a patch, with its zeros.
  bool channels_last;
  std::int32_t extent[3]{}, stride[3]{}, before[3]{};
  Divisor size[3], step[3], positions[3];
  std::uint32_t taps = 1;
  std::uint32_t places = 1;  ///< Positions in all.
  std::int64_t sample_stride;
  std::int32_t channel_stride;
};

/// A sample's patches are a matrix whose two indices are a position and an element of the patch. Each stands for a
/// site in the image, and the two sites add up to the element to copy. A thread keeps two neighbouring columns.
template <int Size>
struct GatherKernel {
  static constexpr int phases = 2;
  static constexpr int in_flight = 4;

  struct alignas(16) Site {
    std::uint32_t offset;
    std::uint32_t at[3];
  };

  struct Share {
    std::uint32_t sample, first_row, first_pair;
  };

  PatchGeometry geometry;
  const std::byte* image;
  std::byte* patches;
  bool rows_are_positions = geometry.channels_last || geometry.places == 1;
  std::uint32_t rows = rows_are_positions ? geometry.places : geometry.length;
  std::uint32_t pairs = (rows_are_positions ? geometry.length : geometry.places) / 2;
  Divisor pair_groups{divide_up(pairs, block_threads)};
  Divisor pair_lanes{divide_up(pairs, pair_groups.value())};
  std::uint32_t row_lanes = block_threads / pair_lanes.value();
  std::uint32_t block_rows = std::min(row_lanes * 32, 2 * block_threads);
  Divisor row_groups{divide_up(rows, block_rows)};
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = block_rows * sizeof(Site);

  [[nodiscard]] RESTRIDE_KERNEL_CODE Share locate(std::uint32_t block) const {
    const std::uint32_t pair = pair_groups.take_digit(block) * pair_lanes.value();
    const std::uint32_t row = row_groups.take_digit(block) * block_rows;
    return {block, row, pair};
  }

  /// Its numbers wrap around, so that those before the image count as past its end.
  [[nodiscard]] RESTRIDE_KERNEL_CODE Site site(std::uint32_t index, bool is_position) const {
    const PatchGeometry& g = geometry;
    const bool is_zero = !is_position && index >= g.taps * g.channels.value();
    std::uint32_t channel = !is_position && g.channels_last ? g.channels.take_digit(index) : 0;
    Site made{};
    RESTRIDE_UNROLL
    for (int i = 2; i >= 0; --i) {
      made.at[i] = is_position ? g.positions[i].take_digit(index) * g.step[i].value() - g.before[i]
                               : g.size[i].take_digit(index);
      made.offset += made.at[i] * g.stride[i];
    }
    channel = is_position || g.channels_last ? channel : index;
    made.offset += channel * g.channel_stride;
    made.at[0] = is_zero ? 1U << 31 : made.at[0];
    return made;
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(const Share& share, Thread thread) const {
    const std::uint32_t end = rows - share.first_row < block_rows ? rows - share.first_row : block_rows;
    if constexpr (Phase == 0) {
      RESTRIDE_NO_UNROLL
      for (std::uint32_t row = thread.index; row < end; row += block_threads) {
        store_shared(thread.shared + row * sizeof(Site), site(share.first_row + row, rows_are_positions));
      }
    } else {
      std::uint32_t first = thread.index;
      const std::uint32_t pair = share.first_pair + pair_lanes.take_digit(first);
      if (pair >= pairs || first >= row_lanes) {
        return;
      }
      const Site columns[2] = {site(2 * pair, !rows_are_positions), site(2 * pair + 1, !rows_are_positions)};
      const std::byte* const from = image + share.sample * geometry.sample_stride * Size;
      std::byte* const to = patches + ((std::size_t{share.sample} * rows + share.first_row) * pairs + pair) * 2 * Size;
      RESTRIDE_NO_UNROLL
      for (; first < end; first += in_flight * row_lanes) {
        Word<Size> held[in_flight][2]{};
        RESTRIDE_UNROLL
        for (int i = 0; i < in_flight; ++i) {
          const std::uint32_t row = first + i * row_lanes;
          const auto other = load_shared<Site>(thread.shared + (row < end ? row : first) * sizeof(Site));
          held[i][0] = read(from, other, columns[0]);
          held[i][1] = read(from, other, columns[1]);
        }
        RESTRIDE_UNROLL
        for (int i = 0; i < in_flight; ++i) {
          if (const std::uint32_t row = first + i * row_lanes; row < end) {
            Word<2 * Size> both;
            memcpy(&both, held[i], sizeof both);
            store_global(to + std::size_t{row * pairs} * 2 * Size, both);
          }
        }
      }
    }
  }

  [[nodiscard]] RESTRIDE_KERNEL_CODE Word<Size> read(const std::byte* from, const Site& a, const Site& b) const {
    bool inside = true;
    RESTRIDE_UNROLL
    for (int i = 0; i < 3; ++i) {
      inside &= a.at[i] + b.at[i] < static_cast<std::uint32_t>(geometry.extent[i]);
    }
    return inside ? load_global<Word<Size>>(from + std::size_t{a.offset + b.offset} * Size) : 0;
  }
};

/// A thread adds up four channels of one pixel, over the windows that cover it.
template <class T>
struct ScatterKernel {
  static constexpr int phases = 1;
  static constexpr std::uint32_t per_thread = 4;

  PatchGeometry geometry;
  std::byte* image;
  const std::byte* patches;
  Divisor pixels[3]{Divisor(geometry.extent[0]), Divisor(geometry.extent[1]), Divisor(geometry.extent[2])};
  Divisor groups{divide_up(geometry.channels.value(), per_thread)};
  // The strides of the patches.
  std::uint32_t place_stride = geometry.channels_last ? geometry.length : 1;
  std::uint32_t tap_stride = geometry.channels_last ? geometry.channels.value() : geometry.places;
  std::uint32_t channel_stride = geometry.channels_last ? 1 : geometry.taps * geometry.places;
  std::uint32_t threads = 0;
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 0;

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) const { return block * block_threads; }

  /// The windows that cover an index along one axis: how many, and the offset of its copy in the last of them.
  struct Cover {
    std::int32_t count;
    std::uint32_t offset, back;
  };

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first, Thread thread) const {
    const PatchGeometry& g = geometry;
    std::uint32_t index = first + thread.index;
    if (index >= threads) {
      return;
    }
    std::uint32_t channel = g.channels_last ? groups.take_digit(index) * per_thread : 0;
    std::uint32_t pixel = 0;
    std::uint32_t per_place = place_stride;
    std::uint32_t per_tap = tap_stride;
    Cover covers[3];
    RESTRIDE_UNROLL
    for (int i = 2; i >= 0; --i) {
      const std::uint32_t at = pixels[i].take_digit(index);
      const std::uint32_t padded = at + g.before[i];
      const std::uint32_t unbounded = g.step[i].divide(padded);
      const std::uint32_t last = unbounded < g.positions[i].value() ? unbounded : g.positions[i].value() - 1;
      const std::uint32_t earliest = padded < g.size[i].value() ? 0 : g.step[i].divide(padded - g.size[i].value()) + 1;
      covers[i] = {static_cast<std::int32_t>(last + 1 - earliest),
                   last * per_place + (padded - last * g.step[i].value()) * per_tap,
                   g.step[i].value() * per_tap - per_place};
      pixel += at * g.stride[i];
      per_place *= g.positions[i].value();
      per_tap *= g.size[i].value();
    }
    channel = g.channels_last ? channel : groups.take_digit(index) * per_thread;
    const std::uint32_t left = g.channels.value() - channel;
    const std::uint32_t start =
        index * g.length * g.places + channel * channel_stride + covers[0].offset + covers[1].offset + covers[2].offset;
    float sums[per_thread]{};
    RESTRIDE_NO_UNROLL
    for (std::int32_t d = 0; d < covers[0].count; ++d) {
      RESTRIDE_NO_UNROLL
      for (std::int32_t h = 0; h < covers[1].count; ++h) {
        add_row(start + d * covers[0].back + h * covers[1].back, covers[2], left, sums);
      }
    }
    std::byte* const to = image + (index * g.sample_stride + channel * g.channel_stride + pixel) * sizeof(T);
    RESTRIDE_UNROLL
    for (std::uint32_t i = 0; i < per_thread; ++i) {
      if (i < left) {
        Packed<T, 1>::pack(&sums[i]).store(to + std::size_t{i * g.channel_stride} * sizeof(T));
      }
    }
  }

  RESTRIDE_KERNEL_CODE void add_row(std::uint32_t start, const Cover& cover, std::uint32_t channels,
                                    float (&sums)[per_thread]) const {
    constexpr int in_flight = 2;
    RESTRIDE_NO_UNROLL
    for (std::int32_t w = 0; w < cover.count; w += in_flight) {
      Packed<T, 1> held[in_flight * per_thread]{};
      RESTRIDE_UNROLL
      for (std::uint32_t i = 0; i < in_flight * per_thread; ++i) {
        if (const std::int32_t window = w + i / per_thread; window < cover.count && i % per_thread < channels) {
          const std::uint32_t offset = start + window * cover.back + i % per_thread * channel_stride;
          held[i] = Packed<T, 1>::load(patches + std::size_t{offset} * sizeof(T));
        }
      }
      RESTRIDE_UNROLL
      for (std::uint32_t i = 0; i < in_flight * per_thread; ++i) {
        float value;
        held[i].unpack(&value);
        sums[i % per_thread] += value;
      }
    }
  }
};

template <class Launch>
void launch_work(const Patches& work, const Scratch&, const Launch& launch) {
  const PatchGeometry geometry(work);
  const std::int64_t samples = work.image.layout().extents()[0];
  with_float<false>(work.image.dtype(), [&]<class T>(T) {
    if (work.scatters) {
      ScatterKernel<T> kernel{geometry, static_cast<std::byte*>(work.image.mutable_data()),
                              static_cast<const std::byte*>(work.patches.data())};
      kernel.threads = work.image.layout().size() / geometry.channels.value() * kernel.groups.value();
      kernel.blocks = divide_up(kernel.threads, block_threads);
      launch(kernel);
    } else {
      GatherKernel<sizeof(T)> kernel{geometry, static_cast<const std::byte*>(work.image.data()),
                                     static_cast<std::byte*>(work.patches.mutable_data())};
      kernel.blocks = samples * kernel.row_groups.value() * kernel.pair_groups.value();
      launch(kernel);
    }
  });
}

}  // namespace restride::cuda
