#pragma once

#include <algorithm>
#include <bit>

#include "cuda/layers/lanes.hpp"

namespace restride::cuda {

/// How threads cover a row-major (slabs, outer, lines, inner) tensor, so that each keeps to the same lines throughout.
/// By *rows*, a kept lane is a line, and its threads read along the inner axis. By *columns*, a kept lane is a place
/// within one outer index, whatever lines lie there, and its threads read along the outer axis.
struct ChannelWalk {
  /// A block's first kept index, and which part of the folded ones it takes.
  struct Share {
    std::uint32_t first_kept;
    std::uint32_t part;
  };

  /// A block is slow to start and end, so there are about as many as a GPU holds at once, if the lines allow it.
  static constexpr std::int64_t most_blocks = 396;
  static constexpr std::int64_t least_reads = 8;

  /// Threads read 16 bytes at a time if they can.
  ChannelWalk(std::int64_t slabs, std::int64_t outer, std::int64_t lines, std::int64_t inner_extent, std::int64_t size)
      : inner(inner_extent) {
    const std::int64_t wide = 16 / size;
    const bool wide_rows = inner_extent % wide == 0 && (inner_extent >= 8 * wide || outer == 1);
    // Columns have a pair of sums each, which must stay few beside the elements.
    const bool short_rows = inner_extent < (outer == 1 ? 8 : 32);
    const bool wide_columns = lines * inner_extent % wide == 0 && (outer >= 16 || short_rows);
    by_rows = wide_rows || (!wide_columns && !short_rows);
    per_read = wide_rows || wide_columns ? wide : 1;
    run = Divisor(by_rows ? inner_extent / per_read : 1);
    kept_in_slab = Divisor(by_rows ? lines : lines * inner_extent / per_read);
    kept = slabs * kept_in_slab.value();
    folded = outer * run.value();
    kept_stride = (by_rows ? inner_extent : per_read) * size;
    outer_stride = lines * inner_extent * size;
    slab_stride = outer * outer_stride;

    const std::int64_t each = std::clamp<std::int64_t>(std::int64_t{kept} * folded / (most_blocks << 10), 4, 16);
    const auto busy = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(divide_up(folded, each)));
    const std::int64_t even = by_rows ? 1 : divide_up(kept, divide_up(kept, 32));
    const std::int64_t folded_lanes = std::min(std::max<std::int64_t>(busy, by_rows ? 8 : 1), block_threads / even);
    lanes = {Divisor(std::min<std::int64_t>(block_threads / folded_lanes, kept)), Divisor(folded_lanes), by_rows};
    const std::int64_t groups = divide_up(kept, lanes.kept.value());
    parts = Divisor(std::max<std::int64_t>(std::min(most_blocks / groups, folded / (folded_lanes * least_reads)), 1));
    blocks = groups * parts.value();
  }

  [[nodiscard]] RESTRIDE_KERNEL_CODE Share locate(std::uint32_t block) const {
    const std::uint32_t part = parts.take_digit(block);
    return {block * lanes.kept.value(), part};
  }

  /// That of element `i` of the reads at a kept index.
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t line(std::uint32_t at, std::uint32_t i) const {
    return by_rows ? at : inner.divide(at * per_read + i);
  }

  /// In bytes.
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::int64_t offset(std::uint32_t at, std::uint32_t count, int read_bytes) const {
    const std::uint32_t within = run.take_digit(count);
    const std::uint32_t place = kept_in_slab.take_digit(at);
    return at * slab_stride + place * kept_stride + count * outer_stride + std::int64_t{within} * read_bytes;
  }

  /// From one of a thread's folded indices to its next.
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t stride() const { return parts.value() * lanes.folded.value(); }

  Divisor inner;
  bool by_rows;
  std::uint32_t per_read;
  Divisor run;  ///< Reads that follow each other in memory.
  std::uint32_t kept, folded;
  Divisor kept_in_slab;
  std::int64_t kept_stride, outer_stride, slab_stride;
  Lanes lanes;
  Divisor parts;
  std::uint32_t blocks;
};

}  // namespace restride::cuda
