#include "files/plan/schedule.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace restride::files {
namespace {

// A tile stops growing at this size, which stays near the cache, once its runs are long enough to hide system calls.
constexpr std::int64_t ample_tile_bytes = std::int64_t{4} << 20;
constexpr std::int64_t ample_run_bytes = std::int64_t{1} << 20;
// Below this, the calls cost more than a second pass does.
constexpr std::int64_t poor_run_bytes = 2048;
// A scattered write costs more than a scattered read: it splits pages, and scatters the write-back too.
constexpr std::int64_t write_penalty = 16;

/// The elements in each contiguous run of a tile.
std::int64_t run_length(const Extents& shape, const Extents& tile) {
  std::int64_t run = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    run *= tile[axis];
    if (tile[axis] < shape[axis]) {
      break;
    }
  }
  return run;
}

/// Grows `tile` until it is one run.
Extents as_one_run(const Extents& shape, Extents tile) {
  const auto first = std::ranges::find_if(tile, [](std::int64_t extent) { return extent > 1; }) - tile.begin();
  if (first < std::ssize(tile)) {
    std::copy(shape.begin() + first + 1, shape.end(), tile.begin() + first + 1);
  }
  return tile;
}

/// The chunk, cut along its slowest axes if it has more than `limit` elements.
Extents grain_of(const Access& access, std::size_t rank, std::int64_t limit) {
  Extents grain = access.kind == Access::Kind::chunked ? access.chunk : Extents(rank, 1);
  for (std::size_t axis = rank; axis-- > 0; limit /= grain[axis]) {
    grain[axis] = std::min(grain[axis], limit);
  }
  return grain;
}

/// Looks for one tile that suits both sides, by lengthening whichever has the shorter runs.
class TileSearch {
 public:
  TileSearch(const Move& move, const Access& source, const Access& destination, std::int64_t size, std::int64_t limit)
      : move_(&move),
        shape_(move.source_shape()),
        turned_(move.destination_shape()),
        kinds_{source.kind, destination.kind},
        size_(size),
        limit_(limit),
        ample_(std::max({ample_tile_bytes, source.batch, destination.batch})),
        grain_(grain_of(source, shape_.size(), INT64_MAX)) {
    const Extents other = move.unpermute(grain_of(destination, shape_.size(), INT64_MAX));
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      const std::int64_t factor = other[axis] / std::gcd(grain_[axis], other[axis]);
      // Under a flip, the two sides count their chunks from opposite ends.
      const bool is_askew = move.flips(axis) &&
                            shape_[axis] % (source.kind == Access::Kind::sequential ? other[axis] : grain_[axis]) != 0;
      grain_[axis] = is_askew || factor > shape_[axis] / grain_[axis] ? shape_[axis] : factor * grain_[axis];
    }
  }

  [[nodiscard]] std::optional<Extents> best() const {
    Extents tile = legal(grain_);
    if (product(tile) > limit_) {
      return std::nullopt;
    }
    while (product(tile) * size_ < ample_ || shortest_call(tile) < ample_run_bytes) {
      const int side = run_bytes(tile, 0) * write_penalty <= run_bytes(tile, 1) ? 0 : 1;
      if (!grow(tile, side) && !grow(tile, 1 - side)) {
        break;
      }
    }
    return tile;
  }

  /// The fewest bytes that one call moves.
  [[nodiscard]] std::int64_t shortest_call(const Extents& tile) const {
    const auto call = [&](int side) {
      return kinds_[side] == Access::Kind::chunked ? product(tile) * size_ : run_bytes(tile, side);
    };
    return std::min(call(0), call(1));
  }

 private:
  /// Side 0 is the source, and 1 the destination.
  [[nodiscard]] std::int64_t run_bytes(const Extents& tile, int side) const {
    return size_ * (side == 0 ? run_length(shape_, tile) : run_length(turned_, move_->permute(tile)));
  }

  /// Grows `tile` as far as sequential sides demand.
  [[nodiscard]] Extents legal(Extents tile) const {
    const bool reads_in_order = kinds_[0] == Access::Kind::sequential;
    const bool writes_in_order = kinds_[1] == Access::Kind::sequential;
    if (reads_in_order && writes_in_order) {
      for (std::size_t axis = move_->kept_axes(); axis < tile.size(); ++axis) {
        tile[axis] = shape_[axis];
      }
    }
    if (reads_in_order) {
      return as_one_run(shape_, tile);
    }
    return writes_in_order ? move_->unpermute(as_one_run(turned_, move_->permute(tile))) : tile;
  }

  /// Up to doubles the fastest axis of `side` that the tile does not span.
  bool grow(Extents& tile, int side) const {
    for (std::size_t position = tile.size(); position-- > 0;) {
      const std::size_t axis = side == 0 ? position : move_->order()[position];
      if (tile[axis] == shape_[axis]) {
        continue;
      }
      for (std::int64_t grains = tile[axis] / grain_[axis]; grains > 0; grains /= 2) {
        Extents larger = tile;
        larger[axis] = std::min(tile[axis] + grains * grain_[axis], shape_[axis]);
        larger = legal(larger);
        if (product(larger) <= limit_) {
          tile = larger;
          return true;
        }
      }
      break;
    }
    return false;
  }

  const Move* move_;
  Extents shape_;
  Extents turned_;
  std::array<Access::Kind, 2> kinds_;
  std::int64_t size_;
  std::int64_t limit_;
  std::int64_t ample_;
  Extents grain_;
};

}  // namespace

Extents natural_tile(const Extents& shape, const Access& access, std::int64_t element_size, std::int64_t capacity) {
  const std::int64_t limit = std::max<std::int64_t>(capacity / element_size, 1);
  Extents tile = grain_of(access, shape.size(), limit);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    tile[axis] = std::min(tile[axis] * (limit / product(tile)), shape[axis]);
    if (tile[axis] < shape[axis]) {
      break;
    }
  }
  return tile;
}

Tiling natural_tiling(const Extents& shape, const Access& access, std::int64_t element_size, std::int64_t capacity) {
  const bool is_cut = access.kind == Access::Kind::chunked &&
                      product(access.chunk) > std::max<std::int64_t>(capacity / element_size, 1);
  return is_cut ? Tiling{shape, natural_tile(access.chunk, {}, element_size, capacity), access.chunk}
                : Tiling{shape, natural_tile(shape, access, element_size, capacity)};
}

Schedule plan_schedule(const Move& move, const Access& source, const Access& destination, std::int64_t element_size,
                       std::int64_t capacity) {
  const Extents& shape = move.source_shape();
  const std::int64_t elements = product(shape);
  if (elements * element_size <= std::min(capacity, ample_tile_bytes)) {
    return {.tile = shape};
  }
  const std::int64_t limit = std::max<std::int64_t>(capacity / element_size, 1);
  const TileSearch search(move, source, destination, element_size, limit);
  const std::optional<Extents> tile = search.best();
  // The second pass reads the overlap of two tiles at a time.
  const std::int64_t overlap = capacity / (elements / limit + 1);
  if (tile && search.shortest_call(*tile) >= std::min(poor_run_bytes, overlap / 8)) {
    return {.tile = *tile, .source_leads = source.kind == Access::Kind::sequential};
  }
  return {.tile = natural_tile(shape, source, element_size, capacity),
          .source_leads = true,
          .second_tile = natural_tile(move.destination_shape(), destination, element_size, capacity)};
}

}  // namespace restride::files
