#include "cpu/fused/piece.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "cpu/fused/rows.hpp"
#include "cpu/fused/traffic.hpp"

namespace restride::cpu {
namespace {

/// Here, every list of loops starts with the fastest.
using Loops = std::vector<FusedLoop>;
using Stride = std::int64_t FusedLoop::*;

/// Shorter rows cost more in calls and ragged ends than moving them together does.
constexpr std::int64_t min_row = 48;
/// A short pattern of channels is repeated to this length.
constexpr std::int64_t min_period = 96;
/// Shorter rows wait too often for the partly written lines at their ends, so they are streamed through a buffer.
constexpr std::int64_t min_streamed_row_bytes = 4096;

std::int64_t filled_size(std::span<const FusedLoop> loops) {
  std::int64_t size = 1;
  for (const FusedLoop& loop : loops) {
    size *= loop.filled;
  }
  return size;
}

/// How many of the first loops are contiguous on one side, or evenly spaced `step` apart.
std::size_t dense_loops(const Loops& loops, Stride side, std::int64_t step = 1) {
  std::size_t count = 0;
  for (std::int64_t length = step;
       count < loops.size() && (loops[count].filled == 1 || loops[count].*side == length);) {
    length *= loops[count++].filled;
  }
  return count;
}

/// The elements that follow each other in the destination.
std::int64_t stretch_of(const Loops& loops) {
  return filled_size(std::span(loops).first(dense_loops(loops, &FusedLoop::destination_stride)));
}

bool has_long_rows(const Loops& loops, Stride side) {
  const std::size_t count = dense_loops(loops, side);
  return count == loops.size() || filled_size(std::span(loops).first(count)) >= min_row;
}

/// Points one side at a dense buffer, with room for the padding if `length` is the extent. Returns its size.
std::int64_t pack(Loops& loops, Stride side, Stride length) {
  std::int64_t size = 1;
  for (FusedLoop& loop : loops) {
    loop.*side = size;
    size *= loop.*length;
  }
  return size;
}

/// The loops of a row, and among them those up to the last that changes the channel.
struct RowLoops {
  std::size_t all = 0;
  std::size_t pattern = 0;
};

RowLoops choose_row(const Loops& loops, std::int64_t source_step) {
  RowLoops row{std::min(dense_loops(loops, &FusedLoop::source_stride, source_step),
                        dense_loops(loops, &FusedLoop::destination_stride))};
  for (std::size_t i = 0; i < row.all; ++i) {
    if (loops[i].channel_step != 0 && loops[i].filled > 1) {
      if (filled_size(std::span(loops).first(i)) >= min_row) {
        return {i, row.pattern};
      }
      row.pattern = i + 1;
    }
  }
  return row;
}

/// The size of a pixel, if `channel_kernel` can take the rows straight from the source. Otherwise 1.
std::int64_t pixel_step(const Loops& loops, const ValueMap& values) {
  const std::int64_t step = loops.empty() ? 1 : loops[0].source_stride;
  if ((step != 3 && step != 4) || values.keeps_values() || channel_kernel(values) == nullptr) {
    return 1;
  }
  const RowLoops row = choose_row(loops, step);
  return row.pattern == 0 && filled_size(std::span(loops).first(row.all)) >= min_row ? step : 1;
}

void list_rows(Piece& piece, const Part& box, const ValueMap& values) {
  const std::span<const FusedLoop> loops = box.loops;
  const RowLoops row = choose_row(box.loops, piece.source_step);
  piece.row_length = filled_size(loops.first(row.all));
  const std::vector<std::int64_t> pattern = filled_offsets(loops.first(row.pattern), &FusedLoop::channel_step);
  const std::int64_t length = std::ssize(pattern);
  if (length > 1) {
    piece.period = std::min(piece.row_length, (min_period + length - 1) / length * length);
  }
  const std::int64_t slots = length > 1 ? piece.period + Row::overhang : 1;
  const std::vector<std::int64_t> inputs = filled_offsets(loops.subspan(row.all), &FusedLoop::source_stride);
  const std::vector<std::int64_t> outputs = filled_offsets(loops.subspan(row.all), &FusedLoop::destination_stride);
  const std::vector<std::int64_t> channels = filled_offsets(loops.subspan(row.all), &FusedLoop::channel_step);
  std::vector<std::int64_t> seen;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::int64_t table = std::ranges::find(seen, channels[i]) - seen.begin();
    if (table == std::ssize(seen) && !values.coefficients().empty()) {
      seen.push_back(channels[i]);
      for (std::int64_t slot = 0; slot < slots; ++slot) {
        piece.channels.push_back(box.channel + channels[i] + pattern[slot % length]);
      }
    }
    piece.rows.push_back({(box.source_offset + inputs[i]) * values.source_type().size(),
                          outputs[i] * values.destination_type().size(), table * slots});
  }
}

/// Sorts the loops by the source, and reads a reversed innermost one forwards. Returns the offsets that this adds.
Part follow_source(Loops loops) {
  std::ranges::sort(loops, {}, [](const FusedLoop& loop) {
    return std::tuple(loop.source_stride == 0, std::abs(loop.source_stride), loop.destination_stride);
  });
  Part box{std::move(loops)};
  if (!box.loops.empty() && box.loops[0].source_stride == -1) {
    FusedLoop& loop = box.loops[0];
    box.source_offset = 1 - loop.filled;
    box.channel = (loop.filled - 1) * loop.channel_step;
    loop.source_stride = 1;
    loop.channel_step = -loop.channel_step;
  }
  return box;
}

/// Whether the padding lies between long rows, so that a buffer can hold it at no cost.
bool pads_between_rows(const Loops& loops) {
  const auto first = std::ranges::find_if(loops, &FusedLoop::pads);
  return first != loops.end() && filled_size({loops.begin(), first}) >= min_row;
}

}  // namespace

Piece::Piece(std::vector<FusedLoop> loops, const ValueMap& values, Caching caching) {
  const std::int64_t from = values.source_type().size();
  const std::int64_t to = values.destination_type().size();
  std::erase_if(loops, [](const FusedLoop& loop) { return loop.extent == 1; });
  std::ranges::reverse(loops);
  const Part whole{loops};
  Part box = whole.pads() || from > to ? follow_source(loops) : whole;
  const bool reversed = box.source_offset != 0;
  maps_among_zeros = pads_between_rows(box.loops) && !(reversed && box.loops[0].pads());
  const auto scatter_from = [&](Part out) {
    if (caching == Caching::streamed) {
      plan_writes(traffic, out, to);
    }
    scatter.emplace(out, to, values.fill());
    traffic.bytes += out.size() * to;
  };
  if (caching != Caching::cached) {
    traffic.reads = cover(loops, &FusedLoop::source_stride, from);
  }
  if (caching == Caching::prefetched) {
    traffic.overwrites = cover(loops, &FusedLoop::destination_stride, to);
    traffic.skip_needless_prefetches();
  }
  if (values.keeps_bits() && !maps_among_zeros) {
    scatter_from(whole);
    return;
  }
  if (whole.pads() || reversed || !has_long_rows(box.loops, &FusedLoop::destination_stride)) {
    Part out{box.loops};
    const Stride length = maps_among_zeros ? &FusedLoop::extent : &FusedLoop::filled;
    mapped_bytes = pack(box.loops, &FusedLoop::destination_stride, length) * to;
    pack(out.loops, &FusedLoop::source_stride, length);
    for (FusedLoop& loop : out.loops) {
      loop.filled = loop.*length;
    }
    if (reversed) {
      out.source_offset = -box.source_offset;
      out.loops[0].source_stride = -1;
    }
    scatter_from(std::move(out));
  } else if (caching == Caching::streamed && stretch_of(box.loops) * to < min_streamed_row_bytes) {
    plan_writes(traffic, box, to);
  }
  source_step = pixel_step(box.loops, values);
  if (source_step == 1 && !has_long_rows(box.loops, &FusedLoop::source_stride)) {
    Part in{box.loops, std::exchange(box.source_offset, 0)};
    for (FusedLoop& loop : in.loops) {
      loop.extent = loop.filled;
    }
    gathered_bytes = pack(in.loops, &FusedLoop::destination_stride, &FusedLoop::filled) * from;
    pack(box.loops, &FusedLoop::source_stride, &FusedLoop::filled);
    gather.emplace(in, from);
  }
  list_rows(*this, box, values);
  traffic.bytes += gathered_bytes + filled_size(loops) * Row::paced_bytes;
}

}  // namespace restride::cpu
