#pragma once

#include <optional>

#include "cuda/move/problem.hpp"

namespace restride::cuda {

/// A transpose in which every global access is an aligned 16 bytes.
///
/// x counts elements along the loops that are contiguous in the source, and y along those contiguous in the
/// destination. Grouping loops this way gives long runs even where the innermost axis is short or odd.
struct TiledShape {
  static constexpr int vectors_per_thread = 4;
  static constexpr int max_group_loops = 4;

  /// Empty if the problem is not of that kind.
  static std::optional<TiledShape> fit(Problem problem);

  const std::byte* source = nullptr;
  std::byte* destination = nullptr;
  Odometer<max_group_loops> x;
  Odometer<max_group_loops> y;
  Odometer<> batch;
  Divisor x_vectors;  ///< A tile's width and height.
  Divisor y_vectors;
  Divisor x_tiles;
  Divisor y_tiles;
  /// Shared memory holds a row per x. The rows of one x vector take this many bytes, an odd multiple of 16, so that
  /// neighbouring threads write to different banks.
  std::uint32_t pitch = 0;
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 0;
};

template <int Size>
struct TiledKernel : TiledShape {
  static constexpr const char* name = "tiled";
  static constexpr int phases = 2;
  static constexpr int per_vector = 16 / Size;
  /// Elements under 4 bytes are read from several rows at once and transposed in registers into whole words.
  static constexpr int packed_rows = Size < 4 ? 4 / Size : 1;
  static constexpr int word_bytes = Size * packed_rows;

  struct Tile {
    Offsets origin;
    std::uint32_t x;
    std::uint32_t y;
  };

  [[nodiscard]] RESTRIDE_KERNEL_CODE Tile locate(std::uint32_t block) const {
    const std::uint32_t first_y = y_tiles.take_digit(block) * y_vectors.value() * per_vector;
    const std::uint32_t first_x = x_tiles.take_digit(block) * x_vectors.value() * per_vector;
    return {batch.at(block), first_x, first_y};
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(const Tile& tile, Thread thread) const {
    if constexpr (Phase == 0) {
      read(tile, thread);
    } else {
      write(tile, thread);
    }
  }

  RESTRIDE_KERNEL_CODE void read(const Tile& tile, Thread thread) const {
    constexpr int items = vectors_per_thread / packed_rows;
    std::uint32_t rows[vectors_per_thread];
    Offsets offsets[vectors_per_thread];
    std::uint32_t shared_at[items];
    bool valid[items];
    RESTRIDE_UNROLL
    for (int item = 0; item < items; ++item) {
      std::uint32_t y_word = item * block_threads + thread.index;
      const std::uint32_t x_vector = x_vectors.take_digit(y_word);
      const std::uint32_t column = tile.x + x_vector * per_vector;
      const std::uint32_t row = y_word * packed_rows;
      valid[item] = row < y_vectors.value() * per_vector && tile.y + row < y.size() && column < x.size();
      shared_at[item] = x_vector * pitch + y_word * word_bytes;
      RESTRIDE_UNROLL
      for (int i = 0; i < packed_rows; ++i) {
        rows[item * packed_rows + i] = tile.y + row + i;
        offsets[item * packed_rows + i].source = tile.origin.source + column * Size;
      }
    }
    y.advance(rows, offsets);
    Vector<16> held[vectors_per_thread]{};
    RESTRIDE_UNROLL
    for (int i = 0; i < vectors_per_thread; ++i) {
      if (valid[i / packed_rows]) {
        held[i] = load_global<Vector<16>>(source + offsets[i].source);
      }
    }
    RESTRIDE_UNROLL
    for (int item = 0; item < items; ++item) {
      if (valid[item]) {
        scatter(held + item * packed_rows, thread.shared + shared_at[item]);
      }
    }
  }

  /// Gives each x of the vectors read a word in its own row of shared memory.
  RESTRIDE_KERNEL_CODE void scatter(const Vector<16>* held, std::byte* shared) const {
    RESTRIDE_UNROLL
    for (int column = 0; column < per_vector; ++column) {
      Vector<word_bytes> word;
      RESTRIDE_UNROLL
      for (int i = 0; i < word_bytes / 4; ++i) {
        word.word[i] = gather_word<Size>(held, i, [=](int row) { return row * per_vector + column; });
      }
      store_shared(shared + column * y_vectors.value() * 16, word);
    }
  }

  RESTRIDE_KERNEL_CODE void write(const Tile& tile, Thread thread) const {
    std::uint32_t columns[vectors_per_thread];
    Offsets offsets[vectors_per_thread];
    std::uint32_t shared_at[vectors_per_thread];
    bool valid[vectors_per_thread];
    RESTRIDE_UNROLL
    for (int i = 0; i < vectors_per_thread; ++i) {
      std::uint32_t column = i * block_threads + thread.index;
      const std::uint32_t y_vector = y_vectors.take_digit(column);
      const std::uint32_t row = tile.y + y_vector * per_vector;
      columns[i] = tile.x + column;
      valid[i] = column < x_vectors.value() * per_vector && columns[i] < x.size() && row < y.size();
      shared_at[i] = column / per_vector * pitch + (column % per_vector * y_vectors.value() + y_vector) * 16;
      offsets[i].destination = tile.origin.destination + row * Size;
    }
    x.advance(columns, offsets);
    RESTRIDE_UNROLL
    for (int i = 0; i < vectors_per_thread; ++i) {
      if (valid[i]) {
        store_global(destination + offsets[i].destination, load_shared<Vector<16>>(thread.shared + shared_at[i]));
      }
    }
  }
};

}  // namespace restride::cuda
