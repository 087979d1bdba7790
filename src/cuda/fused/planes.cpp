#include "cuda/fused/planes.hpp"

#include <algorithm>
#include <cstdlib>

namespace restride::cuda {

std::optional<PlanesShape> PlanesShape::fit(const Piece& piece) {
  std::vector<FusedLoop> loops = piece.byte_loops();
  if (loops.empty() || piece.part.pads() || (piece.destination_size != 2 && piece.destination_size != 4)) {
    return std::nullopt;
  }
  const std::int64_t pixels = group_size(piece.destination_size);
  const FusedLoop row = loops.front();
  if (row.destination_stride != piece.destination_size || row.channel_step != 0 || row.extent % pixels != 0) {
    return std::nullopt;
  }
  PlanesShape shape;
  shape.source = piece.first_source();
  shape.destination = piece.first_destination();
  shape.first_channel = static_cast<std::uint32_t>(piece.part.channel - ChannelRange(piece.part).first);
  const auto channel = std::ranges::find_if(loops, [&](const FusedLoop& loop) {
    return std::abs(loop.source_stride) == 1 && loop.extent == row.source_stride;
  });
  if (channel == loops.end() || channel->extent < 3 || channel->extent > 4) {
    return std::nullopt;
  }
  // The channels are taken in the source's order.
  const std::int64_t direction = channel->source_stride;
  const std::int64_t start = direction < 0 ? channel->extent - 1 : 0;
  shape.source -= start;
  shape.destination += start * channel->destination_stride;
  shape.first_channel += static_cast<std::uint32_t>(start * channel->channel_step);
  shape.channels = static_cast<int>(channel->extent);
  shape.plane = {1, direction * channel->destination_stride,
                 static_cast<std::uint32_t>(direction * channel->channel_step)};
  loops.erase(channel);
  Alignment read = Alignment().add(shape.source);
  Alignment written = Alignment().add(shape.destination).add(shape.plane.destination);
  for (const FusedLoop& loop : loops) {
    const Wheel wheel(loop, shape.wheel_count == 0 ? pixels : 1);
    read.add(wheel.step.source);
    written.add(wheel.step.destination);
    shape.groups *= wheel.digits.value();
    shape.wheels[shape.wheel_count++] = wheel;
  }
  if (read.bytes() < pixels * piece.source_size || written.bytes() < pixels * piece.destination_size) {
    return std::nullopt;
  }
  return shape;
}

}  // namespace restride::cuda
