#include "cuda/fused/pieces.hpp"

#include <algorithm>
#include <cstdlib>

namespace restride::cuda {
namespace {

/// About half, and a multiple of 32 if it can be, which keeps alignment.
std::int64_t half_of(std::int64_t count) { return count > 32 ? divide_up(count, 64) * 32 : count / 2; }

std::int64_t channel_reach(const FusedLoop& loop) { return (loop.filled - 1) * std::abs(loop.channel_step); }

}  // namespace

std::vector<FusedLoop> Piece::byte_loops() const {
  std::vector<FusedLoop> loops(part.loops.rbegin(), part.loops.rend());
  for (FusedLoop& loop : loops) {
    loop.source_stride *= source_size;
    loop.destination_stride *= destination_size;
  }
  return loops;
}

std::pair<std::int64_t, std::int64_t> Piece::source_bounds() const {
  std::pair<std::int64_t, std::int64_t> bounds{0, source_size};
  for (const FusedLoop& loop : part.loops) {
    (loop.source_stride < 0 ? bounds.first : bounds.second) += (loop.filled - 1) * loop.source_stride * source_size;
  }
  return bounds;
}

bool Piece::aligned() const {
  return (part.zeros || Alignment().add(source).bytes() >= source_size) &&
         Alignment().add(destination).bytes() >= destination_size;
}

std::uint64_t Piece::repeated_fill() const {
  return destination_size >= 8 ? fill : fill * (~std::uint64_t{0} / ((std::uint64_t{1} << 8 * destination_size) - 1));
}

Piece Piece::in_words() const {
  if (fill != 0) {
    return {part, source, destination, destination_size, destination_size, fill};
  }
  const std::int64_t word =
      Alignment().add(8).add(destination_size).add(destination).add(part.zeros ? nullptr : source).bytes();
  const std::int64_t words = destination_size / word;
  Piece result{part, source, destination, word, word};
  result.part.source_offset = part.zeros ? 0 : part.source_offset * words;
  result.part.destination_offset *= words;
  for (FusedLoop& loop : result.part.loops) {
    loop.source_stride *= words;
    loop.destination_stride *= words;
  }
  result.part.loops.push_back({words, words, 1, 1, 0});
  result.part.simplify();
  return result;
}

ChannelRange::ChannelRange(const Part& part) : first(part.channel) {
  for (const FusedLoop& loop : part.loops) {
    count += channel_reach(loop);
    first -= loop.channel_step < 0 ? channel_reach(loop) : 0;
  }
}

std::vector<Part> cut_for_launches(const Part& part, std::int64_t max_elements, std::int64_t max_channels) {
  return split_while(part, [&](const Part& next) -> std::optional<Cut> {
    if (ChannelRange(next).count > max_channels) {
      const auto loop = std::ranges::max_element(next.loops, {}, channel_reach);
      return Cut{loop - next.loops.begin(), half_of(loop->filled)};
    }
    if (next.size() > max_elements) {
      const auto loop = std::ranges::max_element(next.loops, {}, &FusedLoop::extent);
      return Cut{loop - next.loops.begin(), half_of(loop->extent)};
    }
    return std::nullopt;
  });
}

Piece as_piece(Problem problem) {
  const std::int64_t size = std::min(problem.word_bytes(), 8);
  problem.unfold_run(static_cast<int>(size));
  Piece piece{{}, problem.source, problem.destination, size, size};
  for (const Loop& loop : problem.loops()) {
    piece.part.loops.push_back({loop.extent, loop.extent, loop.source_stride / size, loop.destination_stride / size});
  }
  return piece;
}

bool reverses_channels(const Problem& problem) {
  const std::int64_t size = problem.run_bytes;
  if (problem.family != Family::generic || problem.count < 2 || size > 4 || problem.word_bytes() != size) {
    return false;
  }
  const Loop& channel = problem.storage[problem.count - 1];
  const Loop& pixel = problem.storage[problem.count - 2];
  return channel.extent <= 8 && channel.source_stride == -size && channel.destination_stride == size &&
         pixel.destination_stride == channel.extent * size && std::abs(pixel.source_stride) <= 8 * size;
}

}  // namespace restride::cuda
