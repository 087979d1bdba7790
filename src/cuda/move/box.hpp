#pragma once

#include "cuda/move/problem.hpp"

namespace restride::cuda {

/// A transpose, or rows, with any extents and any alignment.
///
/// A block moves one box of the index space. All boxes have the same shape: the last one along a loop is moved back
/// to end with it, and writes a few elements again with the same values. The box's source rows are fetched as aligned
/// vectors into shared memory, each at an address congruent to its global one, so that an element's place there is
/// linear in its indices. Its destination rows are then gathered from there into aligned words.
///
/// A sector that two blocks write is slow. So where boxes cut a destination row they may overlap, and each then writes
/// only the sectors that it holds whole.
struct BoxShape {
  static constexpr int max_levels = 3;
  static constexpr int fetch_bytes = 16;
  static constexpr int word_bytes = 8;
  static constexpr int max_gap = 15;  ///< A source row runs on across gaps of up to so many bytes.

  /// Whether a problem of the generic family has rows on both sides, which are too finely cut for the direct kernel.
  static bool suits(const Problem& problem);

  explicit BoxShape(Problem problem);

  /// The box's rows on one side. In `starts`, a "source" offset is in global memory and a "destination" one in shared.
  struct Rows {
    Odometer<> starts;
    Divisor lanes;  ///< The threads that share a row.
    std::uint32_t bytes = 0;
  };

  /// The boxes along one loop.
  struct Steps {
    Divisor count;
    std::uint32_t size = 0;
    std::uint32_t last_start = 0;
    std::int64_t source_stride = 0;
    std::int64_t destination_stride = 0;
  };

  /// A box, and whether a neighbour writes its rows' first and last partial sectors.
  struct Place {
    Offsets origin;
    bool skips_head = false;
    bool skips_tail = false;
  };

  [[nodiscard]] RESTRIDE_KERNEL_CODE Place locate(std::uint32_t block) const {
    Place place;
    RESTRIDE_NO_UNROLL
    for (int i = 0; i < step_count; ++i) {
      const Steps& along = steps[i];
      const std::uint32_t wanted = along.count.take_digit(block) * along.size;
      const std::uint32_t start = wanted < along.last_start ? wanted : along.last_start;
      place.origin.source += start * along.source_stride;
      place.origin.destination += start * along.destination_stride;
      if (i == overlapping_step) {
        place.skips_head = start > 0;
        place.skips_tail = start < along.last_start;
      }
    }
    return place;
  }

  /// Where a destination row's unit is in shared memory, from the row's start there.
  template <int Levels = max_levels>
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::int32_t offset_of(std::uint32_t position) const {
    std::int32_t offset = static_cast<std::int32_t>(position) * weight[0];
    RESTRIDE_UNROLL
    for (int level = 1; level < Levels; ++level) {
      offset += static_cast<std::int32_t>(period[level - 1].divide(position)) * weight[level];
    }
    return offset;
  }

  /// A lane gathers its word's unit `i ^ twist` at turn i, which spreads a warp over the banks.
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t twist_of(std::uint32_t lane) const {
    return lane >> twist_shift & twist_mask;
  }

  const std::byte* source = nullptr;  ///< The start of the first box's first row.
  std::byte* destination = nullptr;
  /// Only bytes between these may be read.
  const std::byte* source_begin = nullptr;
  const std::byte* source_end = nullptr;
  /// A box's fetches lie between these offsets from its first row.
  std::int64_t fetch_begin = 0;
  std::int64_t fetch_end = 0;
  Steps steps[max_loops];
  int step_count = 0;
  int overlapping_step = -1;
  Rows reads;
  Rows writes;
  /// A level is a run of loops that is linear in shared memory. `period` counts the units of those inside it.
  std::int32_t weight[max_levels]{};
  SmallDivisor period[max_levels - 1];
  /// From a lane's word to its next, in shared memory. Those are whole periods apart, so it is the same for all units.
  std::int32_t advance = 0;
  std::uint32_t twist_shift = 0;
  std::uint32_t twist_mask = 0;
  std::uint32_t first_unit = 0;   ///< From the first source row's start to the first destination row's.
  std::uint32_t data_offset = 0;  ///< Two tables of row starts come first in shared memory.
  bool ragged = false;            ///< Whether destination rows start or end inside a word.
  int unit = 0;
  int levels = 0;
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 0;
};

/// `Unit` is the widest piece that is never split.
template <int Unit, int Levels>
struct BoxKernel : BoxShape {
  static constexpr const char* name = "box";
  static constexpr int phases = 3;
  static constexpr int per_word = word_bytes / Unit;

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(const Place& place, Thread thread) const {
    const std::byte* const from = source + place.origin.source;
    const std::uint32_t data = data_offset + low_bits(from) % fetch_bytes;
    std::byte* const write_table = thread.shared + reads.starts.size() * 8;
    if constexpr (Phase == 0) {
      list_rows(reads, thread.shared, data, thread);
    } else if constexpr (Phase == 1) {
      if (from - source_begin >= -fetch_begin && source_end - from >= fetch_end) {
        read<false>(from, thread);
      } else {
        read<true>(from, thread);
      }
      list_rows(writes, write_table, data + first_unit, thread);
      await_fetches();
    } else {
      write_words(place, write_table, thread);
      if (per_word > 1 && ragged && !(place.skips_head && place.skips_tail)) {
        write_edges(place, write_table, thread);
      }
    }
  }

  RESTRIDE_KERNEL_CODE static std::uint32_t low_bits(const std::byte* address) {
    return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(address));
  }

  /// A table entry has the row's global offset above its 16-bit place in shared memory.
  RESTRIDE_KERNEL_CODE static void list_rows(const Rows& rows, std::byte* table, std::uint32_t first, Thread thread) {
    RESTRIDE_NO_UNROLL
    for (std::uint32_t row = thread.index; row < rows.starts.size(); row += block_threads) {
      const Offsets start = rows.starts.at(row);
      store_shared<std::int64_t>(table + row * 8, start.source * 0x10000 + start.destination + first);
    }
  }

  /// `AtEdge` is for the boxes whose aligned vectors would reach outside the source.
  template <bool AtEdge>
  RESTRIDE_KERNEL_CODE void read(const std::byte* from, Thread thread) const {
    const std::uint32_t count = reads.starts.size() * reads.lanes.value();
    RESTRIDE_UNROLL_4
    for (std::uint32_t item = thread.index; item < count; item += block_threads) {
      std::uint32_t row = item;
      const std::uint32_t lane = reads.lanes.take_digit(row);
      const auto entry = load_shared<std::int64_t>(thread.shared + row * 8);
      const auto offset = static_cast<std::int32_t>(lane * fetch_bytes - (entry & (fetch_bytes - 1)));
      if (offset >= static_cast<std::int32_t>(reads.bytes)) {
        continue;
      }
      std::byte* const shared = thread.shared + (static_cast<std::int32_t>(entry & 0xffff) + offset);
      const std::byte* const global = from + ((entry >> 16) + offset);
      if constexpr (AtEdge) {
        fetch_inside_source(shared, global);
      } else {
        fetch<fetch_bytes>(shared, global);
      }
    }
  }

  RESTRIDE_KERNEL_CODE void fetch_inside_source(std::byte* shared, const std::byte* global) const {
    if (global >= source_begin && source_end - global >= fetch_bytes) {
      fetch<fetch_bytes>(shared, global);
      return;
    }
    RESTRIDE_NO_UNROLL
    for (int i = 0; i < fetch_bytes; ++i) {
      if (global + i >= source_begin && global + i < source_end) {
        store_shared(shared + i, load_global<std::uint8_t>(global + i));
      }
    }
  }

  RESTRIDE_KERNEL_CODE static Word<word_bytes> gather(const std::byte* shared, const std::int32_t (&at)[per_word],
                                                      std::uint32_t twist) {
    if constexpr (per_word == 1) {
      return load_shared<Word<Unit>>(shared + at[0]);
    } else {
      std::uint32_t halves[2]{};
      RESTRIDE_UNROLL
      for (int i = 0; i < per_word; ++i) {
        halves[i * Unit / 4] += std::uint32_t{load_shared<Word<Unit>>(shared + at[i])} << (i * Unit % 4 * 8);
      }
      const std::uint32_t selector = 0x3210 ^ (twist * Unit * 0x1111);
      return {select_bytes(halves[0], halves[1], selector), select_bytes(halves[0], halves[1], selector ^ 0x4444)};
    }
  }

  RESTRIDE_KERNEL_CODE void write_words(const Place& place, const std::byte* table, Thread thread) const {
    const std::uint32_t count = writes.starts.size() * writes.lanes.value();
    const std::uint32_t head_mask = (place.skips_head ? sector_bytes : word_bytes) - 1;
    const std::uint32_t tail_mask = (place.skips_tail ? sector_bytes : word_bytes) - 1;
    const auto jump = static_cast<std::int32_t>(writes.lanes.value() * word_bytes);
    RESTRIDE_NO_UNROLL
    for (std::uint32_t item = thread.index; item < count; item += block_threads) {
      std::uint32_t row = item;
      const std::uint32_t lane = writes.lanes.take_digit(row);
      const auto entry = load_shared<std::int64_t>(table + row * 8);
      std::byte* const global = destination + place.origin.destination + (entry >> 16);
      const std::uint32_t first = (-low_bits(global) & head_mask) + lane * word_bytes;
      const auto end = static_cast<std::int32_t>(writes.bytes - ((low_bits(global) + writes.bytes) & tail_mask));
      const std::uint32_t twist = per_word == 1 ? 0 : twist_of(lane);
      std::int32_t at[per_word];
      RESTRIDE_UNROLL
      for (int i = 0; i < per_word; ++i) {
        at[i] = offset_of<Levels>(first / Unit + (i ^ twist));
      }
      auto start = static_cast<std::int32_t>(entry & 0xffff);
      RESTRIDE_NO_UNROLL
      for (auto offset = static_cast<std::int32_t>(first); offset < end; offset += jump, start += advance) {
        store_global(global + offset, gather(thread.shared + start, at, twist));
      }
    }
  }

  /// The units before each row's first whole word and after its last, apart so that `write_words` does not diverge.
  RESTRIDE_KERNEL_CODE void write_edges(const Place& place, const std::byte* table, Thread thread) const {
    RESTRIDE_NO_UNROLL
    for (std::uint32_t item = thread.index; item < writes.starts.size() * 2 * per_word; item += block_threads) {
      const auto entry = load_shared<std::int64_t>(table + item / (2 * per_word) * 8);
      std::byte* const global = destination + place.origin.destination + (entry >> 16);
      const std::uint32_t to_word = -low_bits(global) % word_bytes;
      const std::uint32_t head = to_word < writes.bytes ? to_word : writes.bytes;
      const std::uint32_t tail = writes.bytes - (writes.bytes - head) % word_bytes;
      const bool in_tail = item / per_word % 2 == 1;
      const std::uint32_t offset = (in_tail ? tail : 0) + item % per_word * Unit;
      if (in_tail ? offset < writes.bytes && !place.skips_tail : offset < head && !place.skips_head) {
        const std::byte* const row = thread.shared + (entry & 0xffff);
        store_global(global + offset, load_shared<Word<Unit>>(row + offset_of<Levels>(offset / Unit)));
      }
    }
  }
};

}  // namespace restride::cuda
