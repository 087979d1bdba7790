#include "cuda/move/tiled.hpp"

#include <algorithm>
#include <cmath>

namespace restride::cuda {
namespace {

/// A group this long loses little to a partial last tile, so it takes no further loop.
constexpr std::int64_t long_group_bytes = 4096;

/// The most vectors, up to `limit`, that a tile takes along a group of `length` vectors. Tiles are of about equal size,
/// and they start on whole cache lines or, if small, on whole sectors.
std::int64_t tile_side(std::int64_t length, std::int64_t limit) {
  if (length <= limit) {
    return length;
  }
  const std::int64_t granule = limit >= 16 ? 8 : 2;
  const std::int64_t tiles = divide_up(length, limit / granule * granule);
  return divide_up(length, tiles * granule) * granule;
}

void choose_tile(TiledShape& shape, std::int64_t per_vector) {
  const std::int64_t x_length = shape.x.size() / per_vector;
  const std::int64_t y_length = shape.y.size() / per_vector;
  const std::int64_t area = block_threads * TiledShape::vectors_per_thread / per_vector;
  const auto square = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(std::sqrt(area))));
  // A group a little longer than the square's side is better taken whole than in two thin halves.
  const auto limit = [&](std::int64_t length) { return 2 * length <= 3 * square ? length : square; };
  std::int64_t width = 0;
  std::int64_t height = 0;
  if (x_length < y_length && x_length < square) {
    width = x_length;
    height = tile_side(y_length, area / width);
  } else {
    height = tile_side(y_length, limit(y_length));
    width = tile_side(x_length, area / height);
  }
  shape.x_vectors = Divisor(width);
  shape.y_vectors = Divisor(height);
  shape.x_tiles = Divisor(divide_up(x_length, width));
  shape.y_tiles = Divisor(divide_up(y_length, height));
  shape.pitch = (per_vector * height | 1) * 16;
  shape.shared_bytes = width * shape.pitch;
  shape.blocks = shape.x_tiles.value() * shape.y_tiles.value() * shape.batch.size();
}

}  // namespace

std::optional<TiledShape> TiledShape::fit(Problem problem) {
  const std::int64_t size = problem.run_bytes;
  if (problem.source_inner < 0 || 16 % size != 0) {
    return std::nullopt;
  }
  if (problem.storage[problem.source_inner].source_stride < 0) {
    problem.reverse(problem.source_inner);
  }
  TiledShape shape;
  shape.source = problem.source;
  shape.destination = problem.destination;
  Alignment alignment;
  alignment.add(shape.source).add(shape.destination);

  std::array<bool, max_loops> taken{};
  const auto take = [&](Odometer<max_group_loops>& group, int loop, std::int64_t Loop::* other_side) {
    group.add(problem.storage[loop]);
    alignment.add(problem.storage[loop].*other_side);
    taken[loop] = true;
  };
  const auto extend = [&](Odometer<max_group_loops>& group, std::int64_t Loop::* side,
                          std::int64_t Loop::* other_side) {
    const std::int64_t bytes = group.size() * size;
    for (int i = 0; i < problem.count && !group.full() && (bytes < long_group_bytes || bytes % 16 != 0); ++i) {
      if (!taken[i] && problem.storage[i].*side == bytes) {
        take(group, i, other_side);
        return true;
      }
    }
    return false;
  };
  const auto extend_x = [&] { return extend(shape.x, &Loop::source_stride, &Loop::destination_stride); };
  const auto extend_y = [&] { return extend(shape.y, &Loop::destination_stride, &Loop::source_stride); };
  take(shape.x, problem.source_inner, &Loop::destination_stride);
  take(shape.y, problem.count - 1, &Loop::source_stride);
  // Where both groups could take a loop, the shorter one gets it.
  while (shape.x.size() < shape.y.size() ? extend_x() || extend_y() : extend_y() || extend_x()) {
  }
  for (int i = problem.count; i-- > 0;) {
    if (!taken[i]) {
      shape.batch.add(problem.storage[i]);
      alignment.add(problem.storage[i].source_stride).add(problem.storage[i].destination_stride);
    }
  }
  if (alignment.add(shape.x.size() * size).add(shape.y.size() * size).bytes() < 16) {
    return std::nullopt;
  }
  choose_tile(shape, 16 / size);
  // Batches of small matrices leave most of a block idle here, whereas a box takes several matrices at once.
  const std::uint32_t full_tile = block_threads * vectors_per_thread * 16;
  if (shape.batch.size() > 1 && 4 * shape.shared_bytes < full_tile) {
    return std::nullopt;
  }
  return shape;
}

}  // namespace restride::cuda
