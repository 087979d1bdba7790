#include "cuda/fused/tile_shape.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <tuple>

#include "cuda/fused/values.hpp"

namespace restride::cuda {
namespace {

/// Leaves room for several blocks on a multiprocessor, so that some fetch while others compute.
constexpr std::int64_t max_shared_bytes = 44 << 10;
constexpr std::int64_t max_close_pixel_elements = 512;
/// What a tile reads and writes in all.
constexpr std::int64_t tile_traffic = 48 << 10;
/// A small piece takes smaller tiles, so that there are about this many.
constexpr std::int64_t wanted_blocks = 512;
/// A gap in the source that is shorter than a sector is fetched anyway.
constexpr std::int64_t max_gap = sector_bytes - 1;

/// A loop, and how many of its indices a tile takes.
struct Span {
  FusedLoop loop;
  std::int64_t tile = 1;
  std::int64_t shared = 0;

  [[nodiscard]] bool is_whole() const { return tile == loop.extent; }
};

class Tiler {
 public:
  explicit Tiler(const Piece& piece) : piece_(piece), size_(piece.destination_size), group_(group_size(size_)) {
    for (const FusedLoop& loop : piece.byte_loops()) {
      spans_.push_back({loop});
    }
    while (line_ < std::min(std::ssize(spans_), std::int64_t{TileShape::max_pixel_loops}) && continues(line_) &&
           pixel_ * spans_[line_].loop.extent <= most_in_pixel()) {
      pixel_ *= spans_[line_++].loop.extent;
    }
    if (line_ == std::ssize(spans_) || !continues(line_)) {
      spans_.insert(spans_.begin() + line_, Span{{.destination_stride = pixel_ * size_}});
    }
    by_source_.resize(spans_.size());
    std::iota(by_source_.begin(), by_source_.end(), 0);
    // A stride of 0 wraps around, and comes last.
    std::ranges::sort(by_source_, {}, [&](std::int64_t i) {
      return static_cast<std::uint64_t>(std::abs(spans_[i].loop.source_stride)) - 1;
    });
  }

  [[nodiscard]] bool fits() const {
    return pixel_ * spans_[line_].loop.extent >= 2 * group_ &&
           std::none_of(spans_.begin() + line_, spans_.end(), [](const Span& span) { return span.loop.pads(); });
  }

  TileShape make(bool has_coefficients) {
    const std::int64_t most = tile_traffic / (piece_.source_size + size_);
    for (std::int64_t budget = std::clamp(piece_.part.size() / wanted_blocks, most / 8, most);;
         budget = budget * 3 / 4) {
      TileShape shape;
      grow(budget);
      place_source(shape,
                   (has_coefficients ? TileShape::max_coefficient_bytes : 0) + (16 * divide_up(pixel_ + group_, 4)));
      if (shape.shared_bytes <= max_shared_bytes) {
        place_destination(shape, has_coefficients);
        order_tiles(shape);
        return shape;
      }
    }
  }

 private:
  [[nodiscard]] bool continues(std::int64_t i) const { return spans_[i].loop.destination_stride == pixel_ * size_; }

  /// The lanes along a long pixel would meet in a few banks, unless its elements are neighbours in the source too.
  [[nodiscard]] std::int64_t most_in_pixel() const {
    const FusedLoop& inner = spans_[0].loop;
    const bool is_close = line_ == 0 && std::abs(inner.source_stride) <= max_gap && inner.extent % group_ == 0;
    return is_close ? max_close_pixel_elements : max_pixel_elements;
  }

  /// The source's fastest loop that the tile can take more of, or null.
  [[nodiscard]] Span* source_frontier() {
    int rows = 0;
    for (const std::int64_t i : by_source_) {
      rows += i > line_ ? 1 : 0;
      if (!spans_[i].is_whole()) {
        return rows <= TileShape::max_row_loops ? &spans_[i] : nullptr;
      }
    }
    return nullptr;
  }

  /// Shrinks a cut so that the last tile is about as full as the others, and starts tiles on sectors if it can.
  void even_out(Span& span) const {
    const auto granule_of = [](std::int64_t stride) { return sector_bytes / std::gcd(sector_bytes, std::abs(stride)); };
    std::int64_t granule =
        std::max(granule_of(span.loop.source_stride), &span == &spans_[line_] ? granule_of(pixel_ * size_) : 1);
    granule = std::min<std::int64_t>(granule, std::bit_floor<std::uint64_t>(span.tile));
    if (!span.is_whole()) {
      const std::int64_t tiles = divide_up(span.loop.extent, span.tile / granule * granule);
      span.tile = divide_up(span.loop.extent, tiles * granule) * granule;
    }
  }

  /// Doubles the tile along whichever side is shorter, up to about `budget` elements.
  void grow(std::int64_t budget) {
    for (std::int64_t i = 0; i < std::ssize(spans_); ++i) {
      spans_[i].tile = i < line_ ? spans_[i].loop.extent : 1;
    }
    Span& line = spans_[line_];
    for (std::int64_t elements = pixel_; 4 * elements <= 3 * budget;) {
      Span* next = source_frontier();
      if (!line.is_whole() &&
          (next == nullptr || line.tile * pixel_ * size_ <= next->tile * std::abs(next->loop.source_stride) ||
           line.tile * pixel_ < 8 * group_)) {
        next = &line;
      }
      if (next == nullptr) {
        break;
      }
      const std::int64_t rest = elements / next->tile;
      // A loop that is only a little too long is better taken whole.
      const bool takes_all = next->loop.extent <= 4 * next->tile && 2 * rest * next->loop.extent <= 3 * budget;
      next->tile = takes_all ? next->loop.extent : std::min(2 * next->tile, next->loop.extent);
      elements = rest * next->tile;
    }
    for (Span& span : spans_) {
      even_out(span);
    }
    auto starts = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(piece_.first_destination()));
    for (std::int64_t i = line_ + 1; i < std::ssize(spans_); ++i) {
      starts |= spans_[i].loop.destination_stride;
    }
    starts |= (line.tile * pixel_ * size_) | sector_bytes;
    halo_ = line.is_whole() ? 0 : divide_up(sector_bytes - (starts & -starts), pixel_ * size_);
  }

  void place_source(TileShape& shape, std::int64_t begin) {
    const auto count_of = [&](std::int64_t i) {
      return i < line_ ? spans_[i].loop.filled : spans_[i].tile + (i == line_ ? halo_ : 0);
    };
    std::int64_t reach = piece_.source_size;
    std::int64_t low = 0;
    std::vector<std::int64_t> apart;
    Alignment starts;
    for (std::int64_t i = 0; i < std::ssize(spans_); ++i) {
      spans_[i].shared = 0;
      starts.add(spans_[i].is_whole() ? 0 : spans_[i].tile * spans_[i].loop.source_stride);
    }
    for (const std::int64_t i : by_source_) {
      const std::int64_t stride = spans_[i].loop.source_stride;
      if (count_of(i) > 1 && std::abs(stride) > reach + max_gap) {
        apart.push_back(i);
        starts.add(stride);
      } else if (count_of(i) > 1) {
        spans_[i].shared = stride;
        low += (count_of(i) - 1) * std::min<std::int64_t>(stride, 0);
        reach += (count_of(i) - 1) * std::abs(stride);
      }
    }
    const std::int64_t slack = 16 - starts.add(piece_.part.zeros ? nullptr : piece_.first_source()).add(low).bytes();
    shape.stretch_low = static_cast<std::int32_t>(low);
    shape.stretch_bytes = static_cast<std::int32_t>(reach);
    const std::int64_t chunks = divide_up(reach + slack, 16);
    std::ranges::sort(apart);
    for (const std::int64_t i : apart) {
      const std::int64_t stride = spans_[i].loop.source_stride;
      std::int64_t pitch = reach + slack + ((stride - reach - slack) & 15);
      pitch += (pitch + 7) % 32 < 15 ? 16 : 0;  // Near an odd multiple of 16, neighbours start in other banks.
      spans_[i].shared = pitch;
      shape.stretches.add(
          {.count = Divisor(count_of(i)), .shared = static_cast<std::int32_t>(pitch), .global = stride});
      reach += (count_of(i) - 1) * pitch;
    }
    // Neighbouring threads fetch at least a whole cache line, which was a tenth faster than half of one.
    const std::int64_t lanes = std::max<std::int64_t>(block_threads / shape.stretches.size / 8 * 8, 8);
    shape.stretch_lanes = Divisor(chunks < 2 * lanes ? chunks : lanes);
    shape.data_offset = static_cast<std::int32_t>(begin);
    shape.shared_bytes = static_cast<std::uint32_t>(begin + divide_up(reach + slack, 16) * 16);
  }

  [[nodiscard]] static TileShape::Edge edge_of(const Span& span) {
    return {Divisor(span.tile), static_cast<std::int32_t>(span.shared),
            static_cast<std::uint32_t>(span.loop.channel_step), static_cast<std::uint32_t>(span.loop.filled),
            span.loop.destination_stride};
  }

  void place_destination(TileShape& shape, bool has_coefficients) const {
    for (std::int64_t i = 0; i < line_; ++i) {
      shape.pixel.add(edge_of(spans_[i]));
    }
    for (const std::int64_t i : by_source_) {
      if (i > line_ && spans_[i].tile > 1) {
        shape.rows.add(edge_of(spans_[i]));
      }
    }
    const Span& line = spans_[line_];
    shape.line = edge_of(line);
    shape.pixel_size = Divisor(pixel_);
    shape.row_count = Divisor(shape.rows.size);
    shape.length = static_cast<std::uint32_t>(line.tile * pixel_);
    shape.row_length = static_cast<std::uint32_t>(line.loop.extent * pixel_);
    shape.seam_mask = halo_ > 0 ? sector_bytes - 1 : 0;

    const std::int64_t unit = pixel_ / std::gcd(pixel_, group_);
    std::int64_t lanes = std::max<std::int64_t>(block_threads / shape.rows.size, shape.length >= 24 * group_ ? 8 : 4);
    const std::int64_t wide_unit = shape.rows.size > 1 ? std::lcm(unit, lanes < 8 ? 4 : 8) : unit;
    lanes = lanes >= wide_unit ? lanes / wide_unit * wide_unit : divide_up(lanes, unit) * unit;
    lanes = std::min(lanes, divide_up(shape.length, group_ * unit) * unit);
    if (has_coefficients && line.loop.channel_step != 0) {
      lanes = divide_up(shape.length + (halo_ * pixel_), group_) + 1;  // A thread keeps to one group and its channels.
    }
    shape.near_lanes = Divisor(lanes % 8 == 0 ? 8 : lanes);
    shape.items = static_cast<std::uint32_t>(lanes * shape.rows.size);
    shape.jump = static_cast<std::int32_t>(lanes * group_);
    shape.advance = static_cast<std::int32_t>(lanes * group_ / pixel_ * line.shared);
    // Neighbouring lanes that start in different banks anyway share a twist.
    shape.twist_shift = std::countr_zero(128U / std::gcd(128U, static_cast<unsigned>(group_ * spans_[0].shared)));
  }

  void order_tiles(TileShape& shape) const {
    shape.wheels[0] = Wheel(spans_[line_].loop, spans_[line_].tile);
    shape.all_rows = shape.rows.size;
    for (const std::int64_t i : by_source_) {
      if (const Span& span = spans_[i]; i > line_ && span.tile > 1 && !span.is_whole()) {
        shape.wheels[1] = Wheel(span.loop, span.tile);
        shape.all_rows = static_cast<std::uint32_t>(shape.rows.size / span.tile * span.loop.extent);
      }
    }
    for (std::int64_t i = line_ + 1; i < std::ssize(spans_); ++i) {
      if (spans_[i].tile == 1) {
        shape.wheels[shape.wheel_count++] = Wheel(spans_[i].loop);
      }
    }
    for (int i = 0; i < shape.wheel_count; ++i) {
      shape.blocks *= shape.wheels[i].digits.value();
    }
  }

  const Piece& piece_;
  std::int64_t size_;        // Of an element of the destination.
  std::int64_t group_;       // The elements that a thread writes at once.
  std::vector<Span> spans_;  // The destination's fastest first: the pixel's, the line, and the others.
  std::vector<std::int64_t> by_source_;
  std::int64_t line_ = 0;
  std::int64_t pixel_ = 1;
  std::int64_t halo_ = 0;  // The pixels that a tile fetches past its own.
};

}  // namespace

std::optional<TileShape> TileShape::fit(const Piece& piece, bool has_coefficients) {
  Tiler tiler(piece);
  if (!piece.aligned() || !tiler.fits()) {
    return std::nullopt;
  }
  TileShape shape = tiler.make(has_coefficients);
  shape.zeros = piece.part.zeros;
  shape.pads = piece.part.pads();
  shape.fill = piece.repeated_fill();
  shape.source = shape.zeros ? nullptr : piece.first_source();
  shape.destination = piece.first_destination();
  shape.first_channel = static_cast<std::uint32_t>(piece.part.channel - ChannelRange(piece.part).first);
  std::tie(shape.source_begin, shape.source_end) = piece.source_bounds();
  return shape;
}

}  // namespace restride::cuda
