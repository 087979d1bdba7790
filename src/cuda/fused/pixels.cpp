#include "cuda/fused/pixels.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

namespace restride::cuda {
namespace {

using Way = PixelShape::Way;
using Loops = std::vector<FusedLoop>;

bool is_dense_destination(const Loops& loops, std::int64_t size) {
  return std::ranges::all_of(
      loops, [&](const FusedLoop& loop) { return loop.destination_stride == std::exchange(size, size * loop.extent); });
}

/// Sets the way, and returns the loop over a pixel's channels, or the end if there is none.
Loops::const_iterator find_channels(const Loops& loops, const Piece& piece, Way& way) {
  const auto is_channels = [](const FusedLoop& loop) { return loop.filled == 3 || loop.filled == 4; };
  const bool widens = piece.source_size == 1;
  const auto found = std::ranges::find_if(loops.begin() + 1, loops.end(), [&](const FusedLoop& loop) {
    return widens && is_channels(loop) && std::abs(loop.source_stride) == 1 && loop.extent == loops[0].source_stride;
  });
  if (found != loops.end()) {
    way = Way::split;
    return loops[0].destination_stride == piece.destination_size ? found : loops.end();
  }
  way = widens ? Way::widen : Way::join;
  const bool reads_rows = widens ? loops[0].source_stride == 1 && loops[1].source_stride == loops[0].filled
                                 : loops[1].source_stride == piece.source_size;
  return is_channels(loops[0]) && reads_rows && is_dense_destination(loops, piece.destination_size) ? loops.begin()
                                                                                                    : loops.end();
}

/// Whether the only padding, if any, is zeros after the channels of packed pixels, which come from bytes.
bool has_suitable_padding(const Loops& loops, const Piece& piece) {
  if (piece.part.zeros ||
      std::any_of(loops.begin() + 1, loops.end(), [](const FusedLoop& loop) { return loop.pads(); })) {
    return false;
  }
  const std::int64_t lanes = loops[0].extent;
  return !loops[0].pads() || (piece.fill == 0 && piece.source_size == 1 && loops[0].source_stride == 1 &&
                              (lanes == 4 || (lanes == 8 && piece.destination_size > 1)));
}

}  // namespace

std::optional<PixelShape> PixelShape::fit(const Piece& piece) {
  Loops loops = piece.byte_loops();
  const auto [narrow, wide] = std::minmax(piece.source_size, piece.destination_size);
  if (loops.size() < 2 || !has_suitable_padding(loops, piece) || narrow != 1 ||
      !(wide == 2 || wide == 4 || (wide == 1 && loops[0].pads()))) {
    return std::nullopt;
  }
  PixelShape shape;
  const auto channel = find_channels(loops, piece, shape.way);
  const std::int64_t pixels = group_size(piece.destination_size);
  const FusedLoop row = loops[shape.way == Way::split ? 0 : 1];
  if (channel == loops.end() || row.channel_step != 0 || row.extent % pixels != 0) {
    return std::nullopt;
  }
  // Packed channels are taken in the order of their memory.
  const std::int64_t direction = shape.way == Way::split ? channel->source_stride : 1;
  const std::int64_t start = direction < 0 ? channel->extent - 1 : 0;
  shape.source = piece.first_source() - start;
  shape.destination = piece.first_destination() + start * channel->destination_stride;
  shape.first_channel =
      static_cast<std::uint32_t>(piece.part.channel - ChannelRange(piece.part).first + start * channel->channel_step);
  shape.channels = static_cast<int>(channel->filled);
  shape.lanes = static_cast<int>(channel->extent);
  std::tie(shape.source_begin, shape.source_end) = piece.source_bounds();
  shape.source_begin += start;
  shape.source_end += start;
  shape.plane = {direction * channel->source_stride, direction * channel->destination_stride,
                 static_cast<std::uint32_t>(direction * channel->channel_step)};
  loops.erase(channel);
  Alignment read = Alignment().add(shape.source).add(shape.way == Way::join ? shape.plane.source : 0);
  Alignment written = Alignment().add(shape.destination).add(shape.way == Way::split ? shape.plane.destination : 0);
  for (const FusedLoop& loop : loops) {
    const Wheel wheel(loop, shape.wheel_count == 0 ? pixels : 1);
    read.add(wheel.step.source);
    written.add(wheel.step.destination);
    shape.groups *= wheel.digits.value();
    shape.wheels[shape.wheel_count++] = wheel;
  }
  shape.is_aligned = read.bytes() >= (shape.way == Way::join ? 16 : pixels);
  if ((shape.way == Way::join && !shape.is_aligned) || written.bytes() < pixels * piece.destination_size) {
    return std::nullopt;
  }
  return shape;
}

}  // namespace restride::cuda
