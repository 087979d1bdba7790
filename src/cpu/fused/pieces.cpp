#include "cpu/fused/pieces.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace restride::cpu {
namespace {

/// A box grows until both sides have stretches of `long_stretch` bytes, within these bounds on its narrower side.
constexpr std::int64_t long_stretch = 2048;
constexpr std::int64_t min_box_bytes = 8 << 10;
constexpr std::int64_t max_box_bytes = 64 << 10;

/// The bytes that a box covers along one side's fastest loops, and the first of them that it cuts, if any.
std::pair<std::int64_t, std::optional<std::size_t>> stretch(const Part& part, const Part& box,
                                                            std::span<const std::size_t> fastest_first,
                                                            std::int64_t bytes) {
  for (const std::size_t axis : fastest_first) {
    bytes *= box.loops[axis].extent;
    if (box.loops[axis].extent < part.loops[axis].extent) {
      return {bytes, axis};
    }
  }
  return {bytes, std::nullopt};
}

/// Keeps doubling the side whose stretch is shorter.
Part choose_box(const Part& part, std::int64_t from, std::int64_t to) {
  std::vector<std::size_t> writing(part.loops.size());
  std::iota(writing.rbegin(), writing.rend(), 0);
  std::vector<std::size_t> reading = writing;
  std::erase_if(reading, [&](std::size_t axis) { return part.loops[axis].source_stride == 0; });
  std::ranges::sort(reading, {}, [&](std::size_t axis) { return std::abs(part.loops[axis].source_stride); });
  Part box = part;
  for (FusedLoop& loop : box.loops) {
    if (!loop.pads()) {
      loop.extent = loop.filled = 1;
    }
  }
  while (true) {
    const auto [read, read_cut] = stretch(part, box, reading, from);
    const auto [written, write_cut] = stretch(part, box, writing, to);
    const bool grows_source = read_cut && read < written;
    const std::int64_t bytes = box.size() * (part.pads() ? to : std::min(from, to));
    if (!write_cut || 2 * bytes > max_box_bytes ||
        ((grows_source ? read : written) >= long_stretch && bytes >= min_box_bytes)) {
      return box;
    }
    const std::size_t axis = grows_source ? *read_cut : *write_cut;
    FusedLoop& loop = box.loops[axis];
    loop.extent = loop.filled =
        2 * part.loops[axis].extent <= 5 * loop.extent ? part.loops[axis].extent : 2 * loop.extent;
  }
}

}  // namespace

Pieces::Pieces(const Part& part, const ValueMap& values, Caching caching)
    : first_{0, part.source_offset, part.destination_offset, part.channel} {
  std::vector<std::vector<FusedLoop>> boxes{
      choose_box(part, values.source_type().size(), values.destination_type().size()).loops};
  for (std::size_t axis = part.loops.size(); axis-- > 0;) {
    const FusedLoop& loop = part.loops[axis];
    const std::int64_t step = boxes[0][axis].extent;
    if (step == loop.extent) {
      continue;
    }
    const std::int64_t steps = (loop.extent - 1) / step + 1;
    count_ *= steps;
    cuts_.push_back(
        {{steps, steps, step * loop.source_stride, step * loop.destination_stride, step * loop.channel_step}});
    if (const std::int64_t rest = loop.extent % step; rest != 0) {
      cuts_.back().ragged_bit = boxes.size();
      for (std::size_t shape = 0; shape < cuts_.back().ragged_bit; ++shape) {
        std::vector<FusedLoop> ragged = boxes[shape];
        ragged[axis].extent = ragged[axis].filled = rest;
        boxes.push_back(std::move(ragged));
      }
    }
  }
  for (std::vector<FusedLoop>& box : boxes) {
    shapes_.emplace_back(std::move(box), values, caching);
  }
  // A table with a slot per element takes long to fill, so the channels change last.
  if (shapes_[0].period > 1) {
    std::ranges::sort(
        cuts_, {}, [](const Cut& cut) { return std::pair(cut.steps.channel_step != 0, cut.steps.destination_stride); });
  }
}

Pieces::Place Pieces::place(std::int64_t index) const {
  Place place = first_;
  for (const auto& [steps, ragged_bit] : cuts_) {
    const std::int64_t step = index % steps.extent;
    index /= steps.extent;
    place.shape += step + 1 == steps.extent ? ragged_bit : 0;
    place.source += step * steps.source_stride;
    place.destination += step * steps.destination_stride;
    place.channel += step * steps.channel_step;
  }
  return place;
}

}  // namespace restride::cpu
