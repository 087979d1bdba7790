#include "files/stream/sparse_tiles.hpp"

#include <algorithm>

#include "files/plan/schedule.hpp"

namespace restride::files {
namespace {

// Below this, handing a tile from thread to thread costs more than moving it.
constexpr std::int64_t least_tile_bytes = std::int64_t{64} << 10;
// An array of fewer tiles is done sooner than its chunks are found.
constexpr std::int64_t fewest_tiles = 16;

}  // namespace

SparseTiles::SparseTiles(const Extents& shape, const Access& destination, std::int64_t element_size) {
  const std::int64_t chunk_bytes =
      destination.kind == Access::Kind::chunked ? product(destination.chunk) * element_size : 0;
  grid_ = {shape, natural_tile(shape, destination, element_size, std::max(chunk_bytes, least_tile_bytes))};
}

bool SparseTiles::add_written(Reader& reader, std::size_t array, const SplitShape& source, const Move& move) {
  const bool may_pay = grid_.size() >= fewest_tiles && reader.access(array).kind != Access::Kind::sequential;
  const std::optional<Written> written = may_pay ? reader.written(array) : std::nullopt;
  if (!written) {
    return false;
  }
  return std::ranges::all_of(written->numbers, [&](std::int64_t number) {
    for_each_piece(move.to_destination(source.around(written->chunks[number])), grid_.tile, [&](const Box& piece) {
      numbers_.insert(grid_.number_at(piece.start));
      ++visits_;
    });
    ++chunks_;
    return std::ssize(numbers_) <= grid_.size() / 2;
  });
}

void SparseTiles::add_unwritten() {
  std::int64_t number = 0;
  while (!numbers_.insert(number).second) {
    ++number;
  }
}

}  // namespace restride::files
