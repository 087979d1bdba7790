#include "cuda/fused/pieces.hpp"

#include <algorithm>
#include <cstdlib>

namespace restride::cuda {
namespace {

constexpr std::int64_t long_stretch_bytes = 256;
/// A single loop this long gives up its odd end, so that the rest is whole vectors.
constexpr std::int64_t long_loop = 1 << 14;

/// Before an index of a loop.
struct Cut {
  std::ptrdiff_t loop;
  std::int64_t index;
};

/// Keeps what lies before the cut, and returns the rest.
Part split(Part& part, Cut cut) {
  Part rest = part;
  FusedLoop& before = part.loops[cut.loop];
  FusedLoop& after = rest.loops[cut.loop];
  rest.destination_offset += cut.index * after.destination_stride;
  if (cut.index < after.filled) {
    rest.source_offset += cut.index * after.source_stride;
    rest.channel += cut.index * after.channel_step;
  } else {
    rest.zeros = true;
  }
  after.extent -= cut.index;
  after.filled -= cut.index;
  before.extent = cut.index;
  before.filled = std::min(before.filled, cut.index);
  part.simplify();
  rest.simplify();
  return rest;
}

template <class Choose>
std::vector<Part> split_while(const Part& part, const Choose& choose) {
  std::vector<Part> parts{part};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    while (const std::optional<Cut> cut = choose(parts[i])) {
      Part rest = split(parts[i], *cut);
      parts.push_back(std::move(rest));
    }
  }
  return parts;
}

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

bool Piece::aligned() const {
  return Alignment().add(source).bytes() >= source_size && Alignment().add(destination).bytes() >= destination_size;
}

Piece Piece::in_words() const {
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

std::vector<Part> peel_padding(const Part& part, std::int64_t destination_size) {
  return split_while(part, [&](const Part& next) -> std::optional<Cut> {
    const auto loop = std::ranges::find_if(next.loops, [&](const FusedLoop& candidate) {
      return candidate.pads() &&
             candidate.filled * candidate.destination_stride * destination_size >= long_stretch_bytes;
    });
    if (loop == next.loops.end()) {
      return std::nullopt;
    }
    return Cut{loop - next.loops.begin(), loop->filled};
  });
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
    if (next.loops.size() == 1 && !next.zeros && !next.pads() && next.size() > long_loop && next.size() % 8 != 0) {
      return Cut{0, next.size() / 8 * 8};
    }
    return std::nullopt;
  });
}

std::optional<Piece> as_channel_reversal(const Problem& problem) {
  const std::int64_t size = problem.run_bytes;
  if (problem.family != Family::generic || problem.count < 2 || size > 4 || problem.word_bytes() != size) {
    return std::nullopt;
  }
  const Loop& channel = problem.storage[problem.count - 1];
  const Loop& pixel = problem.storage[problem.count - 2];
  if (channel.extent > 8 || channel.source_stride != -size || channel.destination_stride != size ||
      pixel.destination_stride != channel.extent * size || std::abs(pixel.source_stride) > 8 * size) {
    return std::nullopt;
  }
  Piece piece{{}, problem.source, problem.destination, size, size};
  for (const Loop& loop : problem.loops()) {
    piece.part.loops.push_back({loop.extent, loop.extent, loop.source_stride / size, loop.destination_stride / size});
  }
  return piece;
}

}  // namespace restride::cuda
