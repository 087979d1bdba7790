#pragma once

#include "cuda/fused/tile_shape.hpp"
#include "cuda/fused/values.hpp"

namespace restride::cuda {

/// Stores the elements of a group that starts at `position` of a row, as far as they lie from 0 to `end`.
template <int Size, int Count, class Worker>
RESTRIDE_KERNEL_CODE void store_part(Worker worker, std::byte* address, const Group<Size, Count>& group,
                                     std::int32_t position, std::int32_t end) {
  RESTRIDE_UNROLL
  for (int i = 0; i < Count; ++i) {
    if (static_cast<std::uint32_t>(position + i) < static_cast<std::uint32_t>(end)) {
      worker.store(address + i * Size, element_of<Size, Count>(group, i));
    }
  }
}

/// A block fetches a tile's source as it is. Each thread then gathers groups of elements from there, maps them in
/// registers, and writes each as an aligned vector. `Size` is that of the destination's elements.
template <class Map, int Size>
struct TileKernel : TileShape {
  static constexpr const char* name = "tile";
  static constexpr int phases = 2;
  static constexpr int least_blocks = Map::max_channels > 0 ? 4 : 5;
  static constexpr int count = group_size(Size);
  static constexpr std::int32_t table_offset = Map::max_channels > 0 ? max_coefficient_bytes : 0;
  using Channel = typename Map::Channel;
  using Result = Group<Size, count>;

  struct Tile {
    Position at;
    std::int32_t left;  ///< The elements from its start to the end of a row.
    std::uint32_t rows;
    std::int32_t origin;  ///< Of its first element in shared memory.
  };

  [[nodiscard]] RESTRIDE_KERNEL_CODE Tile locate(std::uint32_t block) const {
    Tile tile{{0, 0, first_channel}, 0, 0, 0};
    tile.left = static_cast<std::int32_t>(row_length - wheels[0].turn(block, tile.at) * length);
    tile.rows = all_rows - wheels[1].turn(block, tile.at) * rows.size;
    RESTRIDE_NO_UNROLL
    for (int i = 2; i < wheel_count; ++i) {
      wheels[i].turn(block, tile.at);
    }
    const auto lowest =
        static_cast<std::int32_t>(reinterpret_cast<std::uintptr_t>(source) + tile.at.source + stretch_low);
    tile.origin = data_offset + (lowest & 15) - stretch_low;
    return tile;
  }

  template <int Phase, class Worker>
  RESTRIDE_KERNEL_CODE void step(const Tile& tile, Worker worker) const {
    if constexpr (Phase == 0) {
      RESTRIDE_NO_UNROLL
      for (std::uint32_t item = worker.index; !zeros && item < stretches.size * stretch_lanes.value();
           item += block_threads) {
        read(tile, item, worker);
      }
      fill_tables(worker);
      worker.await();
    } else {
      RESTRIDE_NO_UNROLL
      for (std::uint32_t item = worker.index; item < items; item += block_threads) {
        write(tile, item, worker);
      }
    }
  }

  Map map;

 private:
  /// A table entry has an element's offset in shared memory, above that of its coefficients and a bit for padding.
  static constexpr int offset_shift = 12;
  static constexpr std::uint32_t channel_bytes = sizeof(Channel) < 16 ? 16 : sizeof(Channel);
  static constexpr std::uint32_t channel_mask = max_coefficient_bytes - channel_bytes;

  template <class Worker>
  RESTRIDE_KERNEL_CODE void read(const Tile& tile, std::uint32_t item, Worker worker) const {
    const auto lane = static_cast<std::int32_t>(stretch_lanes.take_digit(item));
    std::int64_t global = tile.at.source + stretch_low;
    std::int32_t shared = tile.origin + stretch_low;
    RESTRIDE_NO_UNROLL
    for (int i = 0; i < stretches.count; ++i) {
      const Edge& edge = stretches.list[i];
      const std::uint32_t digit = edge.count.take_digit(item);
      global += digit * edge.global;
      shared += static_cast<std::int32_t>(digit) * edge.shared;
    }
    const auto step = static_cast<std::int32_t>(16 * stretch_lanes.value());
    const std::int32_t first = 16 * lane - (shared & 15);
    if (global - 15 >= source_begin && global + stretch_bytes + 15 <= source_end) {
      const std::byte* address = source + (global + first);
      RESTRIDE_NO_UNROLL
      for (std::int32_t at = shared + first; at < shared + stretch_bytes; at += step, address += step) {
        worker.prefetch(at, address);
      }
      return;
    }
    RESTRIDE_NO_UNROLL
    for (std::int32_t offset = first; offset < stretch_bytes; offset += step) {
      const std::int64_t from = global + offset;
      if (from >= source_begin && from + 16 <= source_end) {
        worker.prefetch(shared + offset, source + from);
        continue;
      }
      RESTRIDE_NO_UNROLL
      for (int i = 0; i < 16 && from + i < source_end && from + 16 > source_begin; ++i) {
        if (from + i >= source_begin) {
          worker.put(shared + offset + i, worker.template load<std::uint8_t>(source + (from + i)));
        }
      }
    }
  }

  template <class Worker>
  RESTRIDE_KERNEL_CODE void fill_tables(Worker worker) const {
    RESTRIDE_NO_UNROLL
    for (std::uint32_t entry = worker.index; entry < pixel.size + count; entry += block_threads) {
      std::uint32_t rest = entry;
      std::int32_t offset = 0;
      std::uint32_t channel = 0;
      bool is_padding = false;
      RESTRIDE_NO_UNROLL
      for (int i = 0; i < pixel.count; ++i) {
        const Edge& edge = pixel.list[i];
        const std::uint32_t digit = edge.count.take_digit(rest);
        is_padding = is_padding || digit >= edge.filled;
        offset += digit < edge.filled ? static_cast<std::int32_t>(digit) * edge.shared : 0;
        channel += digit * edge.channel;
      }
      offset += static_cast<std::int32_t>(rest) * line.shared;
      channel = ((channel + rest * line.channel) * channel_bytes & channel_mask) + (is_padding ? 1 : 0);
      worker.put(table_offset + 4 * entry, offset * (1 << offset_shift) + static_cast<std::int32_t>(channel));
    }
    if constexpr (Map::max_channels > 0) {
      if (const std::uint32_t channel = block_threads - 1 - worker.index; channel < map.channel_count) {
        for_each_chunk(channel * channel_bytes, [&](std::int32_t at, int offset) {
          Vector<16> chunk;
          memcpy(&chunk, reinterpret_cast<const std::byte*>(&map.channels[channel]) + offset, sizeof chunk);
          worker.put(at, chunk);
        });
      }
    }
  }

  template <class Use>
  static RESTRIDE_KERNEL_CODE void for_each_chunk(std::uint32_t place, const Use& use) {
    RESTRIDE_UNROLL
    for (int offset = 0; offset < static_cast<int>(sizeof(Channel)); offset += 16) {
      use(static_cast<std::int32_t>(place) + offset, offset);
    }
  }

  /// Padding, and elements outside the row, may name a channel that was never written. Their values are dropped.
  template <class Worker>
  [[nodiscard]] RESTRIDE_KERNEL_CODE Channel coefficients(std::uint32_t place, Worker worker) const {
    Channel result;
    if constexpr (Map::max_channels > 0) {
      for_each_chunk(place & channel_mask, [&](std::int32_t at, int offset) {
        const auto chunk = worker.template peek<Vector<16>>(at);
        memcpy(reinterpret_cast<std::byte*>(&result) + offset, &chunk, sizeof chunk);
      });
    }
    return result;
  }

  template <class Worker>
  RESTRIDE_KERNEL_CODE void write(const Tile& tile, std::uint32_t item, Worker worker) const {
    const std::uint32_t near = near_lanes.take_digit(item);
    std::uint32_t row = row_count.take_digit(item);
    if (row >= tile.rows) {
      return;
    }
    const std::uint32_t lane = item * near_lanes.value() + near;
    std::byte* start = destination + tile.at.destination;
    std::int32_t base = tile.origin;
    std::uint32_t channel = tile.at.channel;
    RESTRIDE_NO_UNROLL
    for (int i = 0; i < rows.count; ++i) {
      const Edge& edge = rows.list[i];
      const std::uint32_t digit = edge.count.take_digit(row);
      start += digit * edge.global;
      base += static_cast<std::int32_t>(digit) * edge.shared;
      channel += digit * edge.channel;
    }
    const auto low = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(start));
    const std::uint32_t begin = tile.left == static_cast<std::int32_t>(row_length) ? 0 : -low & seam_mask;
    const auto seam = static_cast<std::int32_t>(length + (-(low + length * Size) & seam_mask) / Size);
    const std::int32_t end = seam < tile.left ? seam : tile.left;
    // The first group may start before the row does.
    std::int32_t position =
        static_cast<std::int32_t>(begin - (low + begin) % sizeof(Result) + lane * sizeof(Result)) / Size;

    std::uint32_t pixels = position + count * pixel.size;
    const std::uint32_t phase = pixel_size.take_digit(pixels);
    base += (static_cast<std::int32_t>(pixels) - count) * line.shared;
    channel += (pixels - count) * line.channel;
    channel *= channel_bytes;
    const std::uint32_t twist = lane >> twist_shift & (8 / Size - 1);
    const auto entry_of = [&](int i) {
      return worker.template get<std::int32_t>(table_offset + 4 * phase + (4 * i ^ 4 * twist));
    };
    std::int32_t at[count];
    // Coefficients of float64 are read again for each group, since the registers cannot hold them.
    constexpr bool holds = sizeof(Channel) == 16;
    Channel held[count];
    std::uint32_t padding = zeros ? ~0U : 0;
    RESTRIDE_UNROLL
    for (int i = 0; i < count; ++i) {
      const std::int32_t entry = entry_of(i);
      at[i] = base + (entry >> offset_shift);
      if constexpr (holds) {
        held[i] = coefficients(channel + entry, worker);
      }
    }
    RESTRIDE_NO_UNROLL
    for (int i = 0; pads && i < count; ++i) {
      padding |= (entry_of(i) & 1) << i;
    }
    const auto with = [&](int i) { return holds ? held[i] : coefficients(channel + entry_of(i), worker); };
    const auto gather = [&]<class T>(int i, T) { return worker.template get<T>(at[i]); };

    RESTRIDE_NO_UNROLL
    for (std::byte* address = start + position * Size; position < end; position += jump, address += jump * Size) {
      const bool is_whole = position >= 0 && position + count <= end;
      if (!is_whole) {
        RESTRIDE_UNROLL
        for (int i = 0; i < count; ++i) {
          at[i] = position + (i ^ twist) < static_cast<std::uint32_t>(end) ? at[i] : tile.origin;
        }
      }
      Result result{};
      if (!std::is_same_v<Map, MoveMap> || !zeros) {
        result = map.template apply<Size, count>(gather, with);
      }
      if (padding != 0) {
        pad(result, padding);
      }
      untwist(result, twist);
      if (is_whole) {
        worker.store(address, result);
      } else {
        store_part<Size, count>(worker, address, result, position, end);
        RESTRIDE_UNROLL
        for (int i = 0; i < count; ++i) {
          at[i] = base + (entry_of(i) >> offset_shift);  // Only a first group has others after it.
        }
      }
      RESTRIDE_UNROLL
      for (int i = 0; i < count; ++i) {
        at[i] += advance;
      }
    }
  }

  /// Puts the fill in place of the elements whose bits are set.
  RESTRIDE_KERNEL_CODE void pad(Result& result, std::uint32_t padding) const {
    RESTRIDE_UNROLL
    for (int word = 0; word < count * Size / 4; ++word) {
      // Each of the word's elements sets the lowest bit of its bytes' digits in the selector.
      const std::uint32_t bits = padding >> (word * 4 / Size);
      const std::uint32_t nibbles = Size == 1   ? ((bits & 5) * 0x41 & 0x101) + ((bits & 10) * 0x208 & 0x1010)
                                    : Size == 2 ? (bits & 1) * 0x11 + (bits & 2) * 0x880
                                                : (bits & 1) * 0x1111;
      result.word[word] =
          select_bytes(result.word[word], static_cast<std::uint32_t>(fill >> word % 2 * 32), 0x3210 + 4 * nibbles);
    }
  }

  static RESTRIDE_KERNEL_CODE void untwist(Result& result, std::uint32_t twist) {
    const std::uint32_t selector = 0x3210 ^ (twist * Size * 0x1111);
    RESTRIDE_UNROLL
    for (int word = 0; Size < 8 && word < count * Size / 4; word += 2) {
      const std::uint32_t low = result.word[word];
      result.word[word] = select_bytes(low, result.word[word + 1], selector);
      result.word[word + 1] = select_bytes(low, result.word[word + 1], selector ^ 0x4444);
    }
  }
};

}  // namespace restride::cuda
