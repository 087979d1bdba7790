// The transposing kernels. vector_kernels.cpp includes this once for each instruction set, inside its namespace.

/// Interleaving the first half of the vectors with the second, log2(Side) times, transposes every 16-byte block.
template <class D, std::size_t Side>
HWY_INLINE void transpose_blocks(D d, hn::Vec<D> (&vectors)[Side]) {
#pragma GCC unroll 4
  for (std::size_t round = 1; round < Side; round *= 2) {
    hn::Vec<D> mixed[Side];
#pragma GCC unroll 8
    for (std::size_t index = 0; index < Side / 2; ++index) {
      mixed[2 * index] = hn::InterleaveLower(d, vectors[index], vectors[index + Side / 2]);
      mixed[2 * index + 1] = hn::InterleaveUpper(d, vectors[index], vectors[index + Side / 2]);
    }
#pragma GCC unroll 16
    for (std::size_t index = 0; index < Side; ++index) {
      vectors[index] = mixed[index];
    }
  }
}

/// Block `Block` of a vector.
template <std::size_t Block, class D>
HWY_INLINE auto block_of(D /*d*/, hn::Vec<D> vector) {
  constexpr std::size_t blocks = vector_bytes<D> / block_bytes;
  if constexpr (blocks == 1) {
    return vector;
  } else if constexpr (Block < blocks / 2) {
    return block_of<Block>(hn::Half<D>(), hn::LowerHalf(hn::Half<D>(), vector));
  } else {
    return block_of<Block - blocks / 2>(hn::Half<D>(), hn::UpperHalf(hn::Half<D>(), vector));
  }
}

/// Stores the columns in rising order.
template <std::size_t Block = 0, class D, std::size_t Side>
HWY_INLINE void store_columns(D d, const hn::Vec<D> (&vectors)[Side], std::byte* to, const std::int64_t* outputs) {
#pragma GCC unroll 16
  for (std::size_t index = 0; index < Side; ++index) {
    store(hn::Full128<hn::TFromD<D>>(), block_of<Block>(d, vectors[index]), to + outputs[Block * Side + index]);
  }
  if constexpr ((Block + 1) * block_bytes < vector_bytes<D>) {
    store_columns<Block + 1>(d, vectors, to, outputs);
  }
}

/// Moves one vector's width of columns, from as many rows as fill a block.
template <class D>
HWY_INLINE void transpose_vectors(D d, const std::byte* from, const std::int64_t* sources, std::byte* to,
                                  const std::int64_t* outputs) {
  constexpr std::size_t side = block_bytes / sizeof(hn::TFromD<D>);
  hn::Vec<D> vectors[side];
#pragma GCC unroll 16
  for (std::size_t index = 0; index < side; ++index) {
    vectors[index] = load(d, from + sources[index]);
  }
  transpose_blocks(d, vectors);
  store_columns(d, vectors, to, outputs);
}

/// Needs at least a block of columns. At an edge, the last block steps back and overlaps the one before.
///
/// With less than a block of rows, each store runs into the next column, which overwrites the excess. That relies on
/// the columns and planes rising in the output, and on the spare line in the staging buffer.
template <class T>
void transpose(const Tile& tile, const std::byte* source, std::byte* output, Pipeline& pipeline) {
  constexpr std::int64_t size = sizeof(T);
  constexpr std::int64_t side = block_bytes / size;
  constexpr std::int64_t wide = vector_bytes<Wide<T>> / size;
  constexpr std::int64_t strip = cache_line / size;
  const std::int64_t rows = std::max(tile.rows, side);
  const std::int64_t columns = tile.columns;
  const std::int64_t* outputs = tile.column_outputs.data();
  const std::int64_t* sources = tile.row_sources.data();
  std::array<std::int64_t, side> padded_sources{};
  if (tile.rows < side) {
    std::copy_n(sources, tile.rows, padded_sources.begin());
    sources = padded_sources.data();
  }
  Pacer pacer(pipeline);
  for (const Tile::Plane plane : tile.planes) {
    const std::byte* from = source + plane.source;
    std::byte* to = output + plane.output;
    for (std::int64_t first = 0; first < rows; first += strip) {
      const std::int64_t last = std::min(rows, first + strip);
      const std::int64_t column_bytes = (std::min(tile.rows, last) - first) * size;
      std::int64_t column = 0;
      for (; column + wide <= columns; column += wide) {
        for (std::int64_t next = first; next < last; next += side) {
          const std::int64_t row = std::min(next, rows - side);
          transpose_vectors(Wide<T>(), from + column * size, sources + row, to + row * size, outputs + column);
        }
        pacer.moved(wide * column_bytes);
      }
      for (; column < columns; column += side) {
        const std::int64_t start = std::min(column, columns - side);
        for (std::int64_t next = first; next < last; next += side) {
          const std::int64_t row = std::min(next, rows - side);
          transpose_vectors(hn::Full128<T>(), from + start * size, sources + row, to + row * size, outputs + start);
        }
        pacer.moved(std::min(side, columns - column) * column_bytes);
      }
    }
  }
}

/// A block from the start of a row. If `Careful`, it loads only `columns` lanes where a block would pass `source_end`.
template <class T, bool Careful>
HWY_INLINE auto load_row(const std::byte* from, const std::byte* source_end, std::int64_t columns) {
  const hn::Full128<T> d;
  return !Careful || source_end - from >= block_bytes ? load(d, from) : load_part(d, from, columns);
}

/// For less than a block of columns, and at least a vector of rows. Each block of a vector takes rows of its own.
template <bool Careful, class D>
void transpose_few_columns(D d, const Tile& tile, const std::byte* source, const std::byte* source_end,
                           std::byte* output, Pipeline& pipeline) {
  using T = hn::TFromD<D>;
  constexpr std::int64_t size = sizeof(T);
  constexpr std::int64_t side = block_bytes / size;
  constexpr std::int64_t tall = vector_bytes<D> / size;
  const std::int64_t rows = tile.rows;
  const std::int64_t columns = tile.columns;
  const std::int64_t* sources = tile.row_sources.data();
  const std::int64_t* outputs = tile.column_outputs.data();
  Pacer pacer(pipeline);
  for (const Tile::Plane plane : tile.planes) {
    const std::byte* from = source + plane.source;
    for (std::int64_t next = 0; next < rows; next += tall) {
      const std::int64_t row = std::min(next, rows - tall);
      hn::Vec<D> vectors[side];
#pragma GCC unroll 16
      for (std::int64_t index = 0; index < side; ++index) {
        const auto lower = load_row<T, Careful>(from + sources[row + index], source_end, columns);
        if constexpr (tall == side) {
          vectors[index] = lower;
        } else {
          const auto upper = load_row<T, Careful>(from + sources[row + side + index], source_end, columns);
          vectors[index] = hn::Combine(d, upper, lower);
        }
      }
      transpose_blocks(d, vectors);
#pragma GCC unroll 16
      for (std::int64_t column = 0; column < side; ++column) {
        if (column < columns) {
          store(d, vectors[column], output + plane.output + outputs[column] + row * size);
        }
      }
      pacer.moved(columns * vector_bytes<D>);
    }
  }
}

/// Copies `count` columns of `bytes` each, from `Piece` to twice that, out of blocks.
template <std::size_t Piece>
HWY_INLINE void trim_columns(const std::byte* blocks, std::int64_t count, std::int64_t bytes, std::byte* to,
                             const std::int64_t* outputs) {
  for (std::int64_t column = 0; column < count; ++column, blocks += block_bytes) {
    std::byte* start = to + outputs[column];
    std::memcpy(start, blocks, Piece);
    std::memcpy(start + bytes - Piece, blocks + bytes - Piece, Piece);
  }
}

/// For at least a block of columns. It transposes into whole blocks on the stack, and copies out what each holds.
template <class T>
void transpose_short_rows(const Tile& tile, const std::byte* source, std::byte* output, Pipeline& pipeline) {
  constexpr std::int64_t size = sizeof(T);
  constexpr std::int64_t side = block_bytes / size;
  const std::int64_t bytes = tile.rows * size;
  const std::int64_t columns = tile.columns;
  std::array<std::int64_t, side> sources{};
  std::ranges::copy(tile.row_sources, sources.begin());
  std::array<std::int64_t, side> places{};
  for (std::int64_t column = 0; column < side; ++column) {
    places[column] = column * block_bytes;
  }
  alignas(block_bytes) std::array<std::byte, side * block_bytes> blocks{};
  Pacer pacer(pipeline);
  for (const Tile::Plane plane : tile.planes) {
    for (std::int64_t next = 0; next < columns; next += side) {
      const std::int64_t column = std::min(next, columns - side);
      transpose_vectors(hn::Full128<T>(), source + plane.source + column * size, sources.data(), blocks.data(),
                        places.data());
      const std::int64_t* outputs = tile.column_outputs.data() + column;
      if (bytes > 8) {
        trim_columns<8>(blocks.data(), side, bytes, output + plane.output, outputs);
      } else {
        trim_columns<4>(blocks.data(), side, bytes, output + plane.output, outputs);
      }
      pacer.moved(side * bytes);
    }
  }
}

/// Widens 3-byte runs to 4 bytes, transposes them four by four, and packs them again. A vector spans more than its
/// four runs, so the last few rows and columns move one run at a time, after the stores that spill into them.
inline void transpose_triples(const Tile& tile, const std::byte* source, std::byte* output, Pipeline& pipeline) {
  constexpr std::int64_t size = 3;
  constexpr std::int64_t side = 4;
  constexpr std::int64_t strip = 16;
  constexpr std::array<std::uint8_t, block_bytes> widening{0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
  constexpr std::array<std::uint8_t, block_bytes> packing{0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0};
  const hn::Full128<std::uint8_t> bytes;
  const hn::Full128<std::uint32_t> words;
  const auto widen = hn::LoadU(bytes, widening.data());
  const auto pack = hn::LoadU(bytes, packing.data());
  const std::int64_t rows = tile.rows;
  const std::int64_t columns = tile.columns;
  const std::int64_t vector_rows = (rows - 2) / side * side;
  const std::int64_t vector_columns = (columns - 2) / side * side;
  const std::int64_t* sources = tile.row_sources.data();
  const std::int64_t* outputs = tile.column_outputs.data();
  Pacer pacer(pipeline);
  for (const Tile::Plane plane : tile.planes) {
    const std::byte* from = source + plane.source;
    std::byte* to = output + plane.output;
    for (std::int64_t first = 0; first < vector_rows; first += strip) {
      const std::int64_t last = std::min(vector_rows, first + strip);
      for (std::int64_t column = 0; column < vector_columns; column += side) {
        const std::array<std::byte*, side> starts{to + outputs[column], to + outputs[column + 1],
                                                  to + outputs[column + 2], to + outputs[column + 3]};
        for (std::int64_t row = first; row < last; row += side) {
          hn::Vec<decltype(words)> vectors[side];
#pragma GCC unroll 4
          for (std::int64_t index = 0; index < side; ++index) {
            const auto packed = load(bytes, from + column * size + sources[row + index]);
            vectors[index] = hn::BitCast(words, hn::TableLookupBytes(packed, widen));
          }
          transpose_blocks(words, vectors);
#pragma GCC unroll 4
          for (std::int64_t index = 0; index < side; ++index) {
            store(bytes, hn::TableLookupBytes(hn::BitCast(bytes, vectors[index]), pack), starts[index] + row * size);
          }
        }
        pacer.moved((last - first) * side * size);
      }
    }
    for (std::int64_t column = 0; column < columns; ++column) {
      const std::int64_t first = column < vector_columns ? vector_rows : 0;
      std::byte* start = to + outputs[column];
      for (std::int64_t row = first; row < rows; ++row) {
        std::memcpy(start + row * size, from + column * size + sources[row], size);
      }
      pacer.moved((rows - first) * size);
    }
  }
}
