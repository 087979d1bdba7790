#include <algorithm>
#include <array>
#include <cstring>

#include "cpu/move/kernels.hpp"

namespace restride::cpu {
namespace {

constexpr std::size_t widest_piece = 32;
/// Two of these are the widest move that every processor has.
constexpr std::size_t widest_spilling_piece = 8;
/// With no more columns than this, starting a strip costs too much.
constexpr std::int64_t few_columns = 4;

/// Moves a run of at least `Piece` bytes with moves of a fixed size, of which the last may overlap the one before.
template <std::size_t Piece, bool Exact>
inline void move_run(const std::byte* from, std::byte* to, std::size_t run) {
  std::memcpy(to, from, Piece);
  if constexpr (!Exact) {
    if constexpr (Piece == widest_piece) {
      for (std::size_t at = Piece; at + Piece < run; at += Piece) {
        std::memcpy(to + at, from + at, Piece);
      }
    }
    std::memcpy(to + run - Piece, from + run - Piece, Piece);
  }
}

/// Moves `Rows` rows across all columns, with the rows' addresses in registers. So is the pacer, which it returns.
///
/// Where short runs follow each other on both sides, most take one move of two pieces: it reads into the next column,
/// and the next row overwrites the excess.
template <std::size_t Piece, bool Exact, std::int64_t Rows>
Pacer move_strip(const Tile& tile, const std::byte* source, const std::int64_t* row_sources, std::byte* output,
                 Pacer pacer) {
  const std::int64_t run = tile.run;
  const std::int64_t row_step = tile.row_step;
  const std::int64_t column_step = tile.column_step;
  const std::int64_t columns = tile.columns;
  const std::int64_t* outputs = tile.column_outputs.data();
  const bool spills = !Exact && Piece <= widest_spilling_piece && row_step == run && column_step == run;
  std::array<std::int64_t, Rows> sources{};
  std::copy_n(row_sources, Rows, sources.begin());
  const auto move_row = [&](std::int64_t row, const std::byte* from, std::byte* to) {
    move_run<Piece, Exact>(from + sources[row], to + row * row_step, static_cast<std::size_t>(run));
  };
  for (std::int64_t column = 0; column < columns; ++column) {
    const std::byte* from = source + column * column_step;
    std::byte* to = output + outputs[column];
    if (spills && column + 1 < columns) {
#pragma GCC unroll 8
      for (std::int64_t row = 0; row < Rows - 1; ++row) {
        std::memcpy(to + row * row_step, from + sources[row], 2 * Piece);
      }
      move_row(Rows - 1, from, to);
    } else {
#pragma GCC unroll 8
      for (std::int64_t row = 0; row < Rows; ++row) {
        move_row(row, from, to);
      }
    }
    pacer.moved(Rows * run);
  }
  return pacer;
}

/// Takes a few rows across all columns, so that both sides use a cache line several times while they have it.
template <std::size_t Piece, bool Exact>
void move_strips(const Tile& tile, const std::byte* source, std::byte* output, Pipeline& pipeline) {
  static constexpr std::array last_strips{&move_strip<Piece, Exact, 1>, &move_strip<Piece, Exact, 2>,
                                          &move_strip<Piece, Exact, 3>, &move_strip<Piece, Exact, 4>};
  Pacer pacer(pipeline);
  for (const Tile::Plane plane : tile.planes) {
    const std::byte* from = source + plane.source;
    std::byte* to = output + plane.output;
    std::int64_t row = 0;
    for (; row + element_strip <= tile.rows; row += element_strip) {
      pacer =
          move_strip<Piece, Exact, element_strip>(tile, from, &tile.row_sources[row], to + row * tile.row_step, pacer);
    }
    for (; row < tile.rows; row += std::ssize(last_strips)) {
      const std::int64_t count = std::min<std::int64_t>(tile.rows - row, std::ssize(last_strips));
      pacer = last_strips[count - 1](tile, from, &tile.row_sources[row], to + row * tile.row_step, pacer);
    }
  }
}

/// The same with longer strips, one column after another.
template <std::size_t Piece, bool Exact>
void move_planes(const Tile& tile, const std::byte* source, std::byte* output, Pipeline& pipeline) {
  const auto run = static_cast<std::size_t>(tile.run);
  const std::int64_t rows = tile.rows;
  const std::int64_t columns = tile.columns;
  if constexpr (Piece < widest_piece) {
    if (columns > few_columns) {
      move_strips<Piece, Exact>(tile, source, output, pipeline);
      return;
    }
  }
  const std::int64_t row_step = tile.row_step;
  const std::int64_t column_step = tile.column_step;
  const std::int64_t* row_sources = tile.row_sources.data();
  const std::int64_t* column_outputs = tile.column_outputs.data();
  // Runs of a block or more gain more from being written in order than from sharing the lines that they are read from.
  constexpr std::int64_t least_strip = Piece < block_bytes ? element_strip : 8 * element_strip;
  const std::int64_t strip = std::max(columns == 1 ? 1 : least_strip, Pipeline::step_bytes / tile.run / columns);
  Pacer pacer(pipeline);
  for (const Tile::Plane plane : tile.planes) {
    for (std::int64_t first = 0; first < rows; first += strip) {
      const std::int64_t last = std::min(rows, first + strip);
      for (std::int64_t column = 0; column < columns; ++column) {
        const std::byte* from = source + plane.source + column * column_step;
        std::byte* to = output + plane.output + column_outputs[column];
#pragma GCC unroll 4
        for (std::int64_t row = first; row < last; ++row) {
          move_run<Piece, Exact>(from + row_sources[row], to + row * row_step, run);
        }
        pacer.moved((last - first) * static_cast<std::int64_t>(run));
      }
    }
  }
}

template <std::size_t Piece>
void move_in_pieces(const Tile& tile, const std::byte* source, std::byte* output, Pipeline& pipeline) {
  const auto run = static_cast<std::size_t>(tile.run);
  if (run == Piece) {
    move_planes<Piece, true>(tile, source, output, pipeline);
  } else if constexpr (Piece > 1) {
    (run > Piece ? move_planes<Piece, false> : move_in_pieces<Piece / 2>)(tile, source, output, pipeline);
  }
}

}  // namespace

void move_elements(const Tile& tile, const std::byte* source, std::byte* output, Pipeline& pipeline) {
  move_in_pieces<widest_piece>(tile, source, output, pipeline);
}

}  // namespace restride::cpu
