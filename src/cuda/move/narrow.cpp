#include "cuda/move/narrow.hpp"

namespace restride::cuda {

std::optional<NarrowShape> NarrowShape::fit(Problem problem) {
  const std::int64_t size = problem.run_bytes;
  if (problem.family != Family::narrow || 8 % size != 0) {
    return std::nullopt;
  }
  const int channel_loop = problem.interleaves ? problem.count - 1 : problem.source_inner;
  const int pixel_loop = problem.interleaves ? problem.source_inner : problem.count - 1;
  const Loop& channel = problem.storage[channel_loop];
  const Loop& pixel = problem.storage[pixel_loop];
  if (!problem.interleaves && channel.source_stride < 0) {
    problem.reverse(channel_loop);
  }
  const std::int64_t per_vector = 16 / size;
  const std::int64_t pixel_stride = problem.interleaves ? pixel.destination_stride : pixel.source_stride;
  if (channel.extent < 2 || channel.extent > 4 || pixel_stride != channel.extent * size || pixel.source_stride < 0 ||
      pixel.extent % per_vector != 0) {
    return std::nullopt;
  }

  NarrowShape shape;
  shape.source = problem.source;
  shape.destination = problem.destination;
  shape.channels = static_cast<int>(channel.extent);
  shape.plane_stride = problem.interleaves ? channel.source_stride : channel.destination_stride;
  Alignment alignment;
  alignment.add(shape.source).add(shape.destination).add(shape.plane_stride);
  shape.groups.add(
      {pixel.extent / per_vector, pixel.source_stride * per_vector, pixel.destination_stride * per_vector});
  for (int i = problem.count; i-- > 0;) {
    if (i != channel_loop && i != pixel_loop) {
      shape.groups.add(problem.storage[i]);
      alignment.add(problem.storage[i].source_stride).add(problem.storage[i].destination_stride);
    }
  }
  if (alignment.bytes() < 16) {
    return std::nullopt;
  }
  shape.blocks = divide_up(shape.groups.size(), block_threads);
  shape.shared_bytes = problem.interleaves ? block_threads * (shape.channels * 16 + 8) : 0;
  return shape;
}

}  // namespace restride::cuda
