// A thread works on a strip of 8 results *along* one spatial axis, whose taps are unrolled, and loops over the taps
// *across* the other. Neighbouring threads are neighbours in memory: channels-first they differ in W and their strips
// run along H; channels-last they differ in the channel, each takes several, and their strips run along W.
#pragma once

#include <algorithm>

#include "cuda/layers/reduction.hpp"

namespace restride::cuda {

/// A correlation from a source to a result. The data's gradient is one too: from y to x, with the filter reversed, and
/// with zeros between the source's elements in place of a stride. Strides and offsets count elements.
struct StripGeometry {
  static constexpr int strip = 8;

  struct Axis {
    std::int32_t sources, results, source_stride, result_stride, taps, tap_stride, before;
  };

  /// A strip, and the offsets of its plane.
  struct Item {
    std::int32_t across, first;
    std::uint32_t plane;
  };

  StripGeometry(const Depthwise& work, int per_thread) : channels(work.x.layout().extents()[1]) {
    const bool transposed = work.result == Depthwise::Result::x;
    const Layout& source = (transposed ? work.y : work.x).layout();
    const Layout& result = (transposed ? work.x : work.y).layout();
    const auto axis = [&](int i) {
      const auto narrow = [](std::int64_t value) { return static_cast<std::int32_t>(value); };
      const std::int32_t taps = work.windows.size[i - 1];
      const std::int32_t before = work.windows.before[i - 1];
      const std::int32_t tap_stride = i == 2 ? work.windows.size[2] : 1;
      return Axis{narrow(source.extents()[i]),
                  narrow(result.extents()[i]),
                  narrow(source.strides()[i]),
                  narrow(result.strides()[i]),
                  taps,
                  transposed != work.reverses ? -tap_stride : tap_stride,
                  transposed ? taps - 1 - before : before};
    };
    along = axis(work.channels_last ? 3 : 2);
    across = axis(work.channels_last ? 2 : 3);
    taps = along.taps * across.taps;
    first_tap = transposed != work.reverses ? taps - 1 : 0;
    source_plane = source.strides()[work.channels_last ? 0 : 1];
    result_plane = result.strides()[work.channels_last ? 0 : 1];
    // With zeros between the sources, each strip starts where its first tap meets a source.
    lead = transposed && work.windows.stride[2] == 2 ? along.before & 1 : 0;
    lines = Divisor(across.results);
    strips = Divisor(divide_up(along.results + lead, strip));
    vectors = channels.value() / per_thread;
  }

  /// The lanes that cover the channels with the least waste, and at most `most`.
  [[nodiscard]] std::int64_t channel_lanes(std::int64_t most) const {
    std::int64_t best = std::min<std::int64_t>(vectors, most);
    for (std::int64_t lanes = most - 4; vectors > most && lanes >= 8; lanes -= 4) {
      best = divide_up(vectors, lanes) * lanes < divide_up(vectors, best) * best ? lanes : best;
    }
    return best;
  }

  [[nodiscard]] RESTRIDE_KERNEL_CODE Item item(std::uint32_t index) const {
    const auto line = static_cast<std::int32_t>(lines.take_digit(index));
    const auto first = static_cast<std::int32_t>(strips.take_digit(index) * strip) - lead;
    return {line, first, index};
  }

  Divisor channels;
  Axis along{}, across{};
  std::int32_t taps, first_tap, lead;
  std::uint32_t source_plane, result_plane;  ///< From one sample to the next, or channels-first one channel.
  Divisor lines, strips;
  std::uint32_t vectors;  ///< The channels, in threads.
};

/// Reads `Length` items that lie `stride` elements apart, from index `first` on. Those outside the extent are zeros.
template <class T, int Count, int Length>
RESTRIDE_KERNEL_CODE void read_strip(const std::byte* data, std::uint32_t offset, std::int32_t first,
                                     std::int32_t stride, std::int32_t extent, Packed<T, Count> (&held)[Length]) {
  const std::byte* const start = data + (offset + std::int64_t{first} * stride) * static_cast<int>(sizeof(T));
  RESTRIDE_UNROLL
  for (int i = 0; i < Length; ++i) {
    const bool inside = static_cast<std::uint32_t>(first + i) < static_cast<std::uint32_t>(extent);
    held[i] = inside ? Packed<T, Count>::load(start + std::int64_t{stride} * (i * static_cast<int>(sizeof(T))))
                     : Packed<T, Count>{};
  }
}

/// Calls `use(result, tap, channel, source)` for each product in a strip, which all unroll.
template <int Taps, int Down, int Up, class T, int Count, int Length, class Use>
RESTRIDE_KERNEL_CODE void for_each_product(const Packed<T, Count> (&held)[Length], const Use& use) {
  RESTRIDE_UNROLL
  for (int at = 0; at < Length; ++at) {
    float values[Count];
    held[at].unpack(values);
    RESTRIDE_UNROLL
    for (int tap = 0; tap < Taps; ++tap) {
      if (const int scaled = at * Up - tap; scaled >= 0 && scaled % Down == 0 && scaled / Down < StripGeometry::strip) {
        RESTRIDE_UNROLL
        for (int i = 0; i < Count; ++i) {
          use(scaled / Down, tap, i, values[i]);
        }
      }
    }
  }
}

/// Result r takes source `(r * Down + tap - before) / Up`, where that is whole. `Count` is 1 channels-first.
template <class T, int Count, int Taps, int Down, int Up>
struct DepthwiseKernel : StripGeometry {
  static constexpr int phases = Count > 1 ? 2 : 1;
  static constexpr int span = ((strip - 1) * Down + Taps - 1) / Up + 1;
  using Items = Packed<T, Count>;

  const std::byte *source, *filter, *bias;
  std::byte* result;
  std::uint32_t items;
  Lanes lanes{};  ///< Channels, by strips.
  Divisor channel_groups{};
  Divisor window{taps};
  std::uint32_t rounds = 1;  ///< Strips for each thread, which share the block's copy of the filter.
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 0;

  struct Share {
    std::uint32_t first_vector, first_item;
  };

  [[nodiscard]] RESTRIDE_KERNEL_CODE Share locate(std::uint32_t block) const {
    const std::uint32_t group = Count > 1 ? channel_groups.take_digit(block) : 0;
    return {group * lanes.kept.value(), block * lanes.folded.value() * rounds};
  }

  /// In bytes, of one tap's weights in shared memory. The gap spreads a channel's taps over the banks.
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t pitch() const { return (lanes.kept.value() + 1) * Count * 4; }

  [[nodiscard]] RESTRIDE_KERNEL_CODE float weight(std::uint32_t channel, std::int32_t line, std::int32_t tap) const {
    const std::uint32_t at = channel * taps + first_tap + line * across.tap_stride + tap * along.tap_stride;
    return load_real<T>(filter + std::size_t{at} * sizeof(T));
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(const Share& share, Thread thread) const {
    if constexpr (Count == 1) {
      if (share.first_item + thread.index < items) {
        const Item at = item(share.first_item + thread.index);
        std::uint32_t sample = at.plane;
        convolve(at, channels.take_digit(sample), nullptr);
      }
    } else if constexpr (Phase == 0) {
      RESTRIDE_UNROLL_4
      for (std::uint32_t index = thread.index; index < lanes.kept.value() * Count * taps; index += block_threads) {
        std::uint32_t own = index;
        const std::uint32_t tap = window.take_digit(own);
        if (const std::uint32_t channel = share.first_vector * Count + own; channel < channels.value()) {
          store_shared(thread.shared + tap * pitch() + own * 4, weight(channel, tap / Taps, tap % Taps));
        }
      }
    } else if (const Lanes::Place place = lanes.place(thread);
               place.used && share.first_vector + place.kept < vectors) {
      std::uint32_t index = share.first_item + place.folded;
      RESTRIDE_NO_UNROLL
      for (std::uint32_t round = 0; round < rounds && index < items; ++round, index += lanes.folded.value()) {
        convolve(item(index), (share.first_vector + place.kept) * Count, thread.shared + place.kept * Count * 4);
      }
    }
  }

  RESTRIDE_KERNEL_CODE void convolve(const Item& at, std::uint32_t channel, const std::byte* shared) const {
    const std::uint32_t within = Count > 1 ? channel : 0;
    float sums[strip][Count];
    (bias != nullptr ? Items::load(bias + std::size_t{channel} * sizeof(T)) : Items{}).unpack(sums[0]);
    RESTRIDE_UNROLL
    for (int i = Count; i < strip * Count; ++i) {
      sums[i / Count][i % Count] = sums[0][i % Count];
    }
    const std::int32_t first = (at.first * Down - along.before) >> (Up - 1);
    const std::int32_t edge = at.across * Down - across.before;
    RESTRIDE_NO_UNROLL
    for (std::int32_t line = edge & (Up - 1); line < across.taps; line += Up) {
      const std::uint32_t row = (edge + line) >> (Up - 1);
      if (row >= static_cast<std::uint32_t>(across.sources)) {
        continue;
      }
      Items held[span];
      read_strip(source, at.plane * source_plane + row * across.source_stride + within, first, along.source_stride,
                 along.sources, held);
      float weights[Taps][Count];
      RESTRIDE_UNROLL
      for (int tap = 0; tap < Taps; ++tap) {
        if constexpr (Count > 1) {
          load_shared<Packed<float, Count>>(shared + (line * Taps + tap) * pitch()).unpack(weights[tap]);
        } else {
          weights[tap][0] = weight(channel, line, tap);
        }
      }
      for_each_product<Taps, Down, Up>(
          held, [&](int r, int tap, int i, float value) { sums[r][i] += value * weights[tap][i]; });
    }
    const std::uint32_t start = at.plane * result_plane + at.across * across.result_stride + within;
    RESTRIDE_UNROLL
    for (int r = 0; r < strip; ++r) {
      if (const std::uint32_t index = at.first + r; index < static_cast<std::uint32_t>(along.results)) {
        Items::pack(sums[r]).store(result + std::size_t{start + index * along.result_stride} * sizeof(T));
      }
    }
  }
};

/// A kept lane has some channels and one line of their windows. Its folded lanes share out a part of the strips of dy.
/// Each part's sums form a float32 filter, and a reduction adds those up.
template <class T, int Count, int Taps, int Down>
struct DepthwiseFilterKernel : StripGeometry {
  static constexpr int phases = 3;
  static constexpr int span = (strip - 1) * Down + Taps;
  using Items = Packed<T, Count>;

  const std::byte *x, *dy;
  std::uint32_t items;  ///< Of one channel.
  Divisor vector_lanes{};
  Lanes lanes{};
  Divisor channel_groups{};
  std::uint32_t part_items = 0;
  float* partials = nullptr;
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = block_threads * Taps * Count * sizeof(float);

  struct Share {
    std::uint32_t first_vector, part;
  };

  [[nodiscard]] RESTRIDE_KERNEL_CODE Share locate(std::uint32_t block) const {
    const std::uint32_t group = channel_groups.take_digit(block);
    return {group * vector_lanes.value(), block};
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(const Share& share, Thread thread) const {
    if constexpr (Phase == 0) {
      add_all(share, thread);
    } else if constexpr (Phase == 1) {
      lanes.narrow<float>(thread, Taps * Count);
    } else {
      lanes.collect<float>(thread, Taps * Count, [&](std::uint32_t line, std::uint32_t which, float sum) {
        if (const std::uint32_t vector = share.first_vector + vector_lanes.take_digit(line); vector < vectors) {
          const std::uint32_t channel = share.part * channels.value() + vector * Count + which % Count;
          partials[channel * taps + first_tap + line * across.tap_stride + which / Count * along.tap_stride] = sum;
        }
      });
    }
  }

  RESTRIDE_KERNEL_CODE void add_all(const Share& share, Thread thread) const {
    const Lanes::Place place = lanes.place(thread);
    std::uint32_t line = place.kept;
    const std::uint32_t vector = share.first_vector + vector_lanes.take_digit(line);
    const std::uint32_t next_part = (share.part + 1) * part_items;
    const std::uint32_t end = !place.used || vector >= vectors ? 0 : (next_part < items ? next_part : items);
    float sums[Taps][Count]{};
    RESTRIDE_NO_UNROLL
    for (std::uint32_t index = share.part * part_items + place.folded; index < end; index += lanes.folded.value()) {
      const Item at = item(index);
      const std::uint32_t row = at.across * Down - across.before + line;
      if (row >= static_cast<std::uint32_t>(across.sources)) {
        continue;
      }
      const std::uint32_t plane = Count > 1 ? at.plane : at.plane * channels.value() + vector;
      const std::uint32_t within = Count > 1 ? vector * Count : 0;
      Items held[span];
      Items held_dy[strip];
      read_strip(x, plane * source_plane + row * across.source_stride + within, at.first * Down - along.before,
                 along.source_stride, along.sources, held);
      read_strip(dy, plane * result_plane + at.across * across.result_stride + within, at.first, along.result_stride,
                 along.results, held_dy);
      float factors[strip][Count];
      RESTRIDE_UNROLL
      for (int r = 0; r < strip; ++r) {
        held_dy[r].unpack(factors[r]);
      }
      for_each_product<Taps, Down, 1>(
          held, [&](int r, int tap, int i, float value) { sums[tap][i] += value * factors[r][i]; });
    }
    RESTRIDE_UNROLL
    for (int i = 0; i < Taps * Count; ++i) {
      lanes.deposit(thread, i, sums[i / Count][i % Count]);
    }
  }
};

inline const std::byte* bytes_of(const TensorView& view) { return static_cast<const std::byte*>(view.data()); }

template <class T, int Count, int Taps, int Down, int Up, class Launch>
void launch_strips(const Depthwise& work, const Launch& launch) {
  const StripGeometry geometry(work, Count);
  const bool transposed = work.result == Depthwise::Result::x;
  const std::int64_t planes = work.x.layout().extents()[0] * (Count > 1 ? 1 : geometry.vectors);
  DepthwiseKernel<T, Count, Taps, Down, Up> kernel{
      geometry,
      bytes_of(transposed ? work.y : work.x),
      bytes_of(work.filter),
      static_cast<const std::byte*>(work.bias),
      static_cast<std::byte*>((transposed ? work.x : work.y).mutable_data()),
      static_cast<std::uint32_t>(planes * geometry.strips.value() * geometry.lines.value())};
  const std::int64_t lanes = Count > 1 ? geometry.channel_lanes(16) : 1;
  const std::int64_t groups = Count > 1 ? divide_up(geometry.vectors, lanes) : 1;
  const std::int64_t turns = divide_up(kernel.items, block_threads / lanes);
  kernel.lanes = {Divisor(lanes), Divisor(block_threads / lanes)};
  kernel.channel_groups = Divisor(groups);
  kernel.rounds = Count > 1 ? std::clamp<std::int64_t>(groups * turns / 2048, 1, 4) : 1;
  kernel.blocks = groups * divide_up(turns, kernel.rounds);
  kernel.shared_bytes = Count > 1 ? geometry.taps * kernel.pitch() : 0;
  launch(kernel);
}

template <class T, int Count, int Taps, int Down, class Launch>
void launch_filter_strips(const Depthwise& work, const Scratch& scratch, const Launch& launch) {
  const StripGeometry geometry(work, Count);
  const std::int64_t items = work.x.layout().extents()[0] * geometry.strips.value() * geometry.lines.value();
  DepthwiseFilterKernel<T, Count, Taps, Down> kernel{geometry, bytes_of(work.x), bytes_of(work.y),
                                                     static_cast<std::uint32_t>(items)};
  const std::int64_t lanes = Count > 1 ? geometry.channel_lanes(geometry.across.taps > 5 ? 12 : 16) : 1;
  const std::int64_t groups = divide_up(geometry.vectors, lanes);
  const std::int64_t folded = block_threads / (lanes * geometry.across.taps);
  const std::int64_t size = work.filter.layout().size();
  const std::int64_t parts =
      std::max<std::int64_t>(std::min({2048 / groups, items / (4 * folded), work.scratch_limit / (4 * size)}), 1);
  kernel.vector_lanes = Divisor(lanes);
  kernel.lanes = {Divisor(lanes * geometry.across.taps), Divisor(folded), Count == 1};
  kernel.channel_groups = Divisor(groups);
  kernel.part_items = divide_up(items, parts);
  kernel.partials = static_cast<float*>(scratch(4 * size * parts));
  kernel.blocks = groups * parts;
  launch(kernel);
  const TensorView partials = wrap(kernel.partials, Layout("PE", {parts, size}, {size, 1}), work.x.device());
  launch_work(Reduction{.x = partials, .axes = "P", .y = work.filter.mutable_data(), .y_type = work.filter.dtype()},
              scratch, launch);
}

template <class T, int Count, int Taps, class Launch>
void launch_depthwise(const Depthwise& work, const Scratch& scratch, const Launch& launch) {
  const bool strided = work.windows.stride[2] == 2;
  if (work.result == Depthwise::Result::filter) {
    strided ? launch_filter_strips<T, Count, Taps, 2>(work, scratch, launch)
            : launch_filter_strips<T, Count, Taps, 1>(work, scratch, launch);
  } else if (!strided) {
    launch_strips<T, Count, Taps, 1, 1>(work, launch);
  } else if (work.result == Depthwise::Result::y) {
    launch_strips<T, Count, Taps, 2, 1>(work, launch);
  } else {
    launch_strips<T, Count, Taps, 1, 2>(work, launch);
  }
}

template <class Launch>
void launch_work(const Depthwise& work, const Scratch& scratch, const Launch& launch) {
  with_float<false>(work.x.dtype(), [&]<class T>(T) {
    const auto with_taps = [&]<int Taps>() {
      work.channels_last ? launch_depthwise<T, 8 / sizeof(T), Taps>(work, scratch, launch)
                         : launch_depthwise<T, 1, Taps>(work, scratch, launch);
    };
    const std::int32_t taps = work.windows.size[work.channels_last ? 2 : 1];
    if (taps == 3) {
      with_taps.template operator()<3>();
    } else if (taps == 5) {
      with_taps.template operator()<5>();
    } else {
      with_taps.template operator()<7>();
    }
  });
}

}  // namespace restride::cuda
