#include "cuda/fused/gather.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace restride::cuda {
namespace {

constexpr std::int64_t warp_threads = 32;
/// A warp's read of one element each should touch few cache lines.
constexpr std::int64_t max_gap = 16;
constexpr std::int64_t max_planes = 32;
/// Offsets within a stretch have 32 bits.
constexpr std::int64_t max_pixel_span = std::int64_t{1} << 30;

bool reads_closely(const FusedLoop& pixel, const FusedLoop& channel, std::int64_t source_size) {
  const std::int64_t span = channel.extent * std::abs(channel.source_stride);
  const bool packed = std::abs(channel.source_stride) == source_size;
  return packed ? std::abs(pixel.source_stride) <= span + max_gap
                : std::abs(pixel.source_stride) <= max_gap && channel.filled <= max_planes && span < max_pixel_span;
}

}  // namespace

std::optional<GatherShape> GatherShape::fit(const Piece& piece) {
  std::vector<FusedLoop> loops = piece.byte_loops();
  const std::int64_t size = piece.destination_size;
  if (loops.empty() || loops.front().destination_stride != size) {
    return std::nullopt;
  }
  FusedLoop channel;
  if (loops.size() > 1 && loops[0].extent <= TunedValues::max_channels &&
      loops[1].destination_stride == loops[0].extent * size) {
    channel = loops.front();
    loops.erase(loops.begin());
  }
  const FusedLoop pixel = loops.front();
  const std::int64_t group = group_size(size);
  const std::int64_t lanes = std::lcm(warp_threads, channel.extent / std::gcd(channel.extent, group));
  const std::int64_t stretch_pixels = groups_per_lane * lanes * group / channel.extent;
  if (pixel.channel_step != 0 || std::ranges::any_of(loops, &FusedLoop::pads) ||
      3 * pixel.extent < 2 * stretch_pixels || lanes > block_threads ||
      !reads_closely(pixel, channel, piece.source_size)) {
    return std::nullopt;
  }

  GatherShape shape{.source = piece.first_source(),
                    .destination = piece.first_destination(),
                    .first_channel = static_cast<std::uint32_t>(piece.part.channel - ChannelRange(piece.part).first),
                    .row_elements = static_cast<std::uint32_t>(pixel.extent * channel.extent),
                    .pixel_size = Divisor(channel.extent),
                    .filled = static_cast<std::uint32_t>(channel.filled),
                    .channel_step = static_cast<std::uint32_t>(channel.channel_step),
                    .channel_stride = static_cast<std::int32_t>(channel.source_stride),
                    .pixel_stride = static_cast<std::int32_t>(pixel.source_stride),
                    .lanes = Divisor(lanes),
                    .lane_pixels = static_cast<std::int32_t>(stretch_pixels / groups_per_lane),
                    .wheels = {},
                    .threads = static_cast<std::uint32_t>(lanes)};
  Alignment starts = Alignment().add(shape.destination);
  for (const FusedLoop& loop : std::span(loops).subspan(1)) {
    starts.add(loop.destination_stride);
  }
  const std::int64_t most_early = std::max<std::int64_t>(group - (starts.bytes() / size), 0);
  const std::int64_t stretches = divide_up(shape.row_elements + most_early, stretch_pixels * channel.extent);
  const FusedLoop along{stretches, stretches, stretch_pixels * pixel.source_stride,
                        stretch_pixels * pixel.destination_stride};
  // Threads follow the source, so that those which read the same lines run together.
  std::ranges::sort(loops.begin() + 1, loops.end(), {},
                    [](const FusedLoop& loop) { return std::abs(loop.source_stride); });
  loops.erase(loops.begin());
  const auto after = std::ranges::find_if(
      loops, [&](const FusedLoop& loop) { return std::abs(loop.source_stride) >= std::abs(along.source_stride); });
  shape.stretch_wheel = static_cast<int>(after - loops.begin());
  loops.insert(after, along);
  for (const FusedLoop& loop : loops) {
    shape.wheels[shape.wheel_count++] = Wheel(loop);
    shape.threads *= loop.extent;
  }
  shape.blocks = divide_up(shape.threads, block_threads);
  return shape;
}

}  // namespace restride::cuda
