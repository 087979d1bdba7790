// A fixed rearrangement of nearby bytes, for inner loops that no transpose fits: flips, steps and tiny matrices.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "plan/plan.hpp"

namespace restride::cpu {

/// The bytes within which vector shuffles are cheap on every instruction set.
inline constexpr std::int64_t block_bytes = 16;
inline constexpr std::size_t max_windows = 12;

/// Makes one stretch of the output, block by block. A block is the union of bytes picked from a few windows, which are
/// blocks of the source between the stretch's lowest and highest byte. Offsets count from the stretch's first run.
struct Shuffle {
  struct Window {
    std::array<std::uint8_t, block_bytes> picks{};  ///< For each byte of the block, its place here, or `elsewhere`.
    std::int64_t source = 0;
  };
  struct Block {
    std::int64_t output = 0;
    std::size_t windows = 0;  ///< How many of the next `Shuffle::windows` are its own.
  };
  static constexpr std::uint8_t elsewhere = 0x80;

  std::vector<Block> blocks;
  std::vector<Window> windows;
  std::size_t whole_loops = 0;  ///< The stretch spans this many of the fastest loops,
  std::int64_t part = 1;        ///< and this many steps of the next.
};

/// `loops` start with the fastest. The result has no blocks if the output has no stretch as long as a block, or if a
/// block would need more than `mean_windows` on average.
[[nodiscard]] Shuffle find_shuffle(std::span<const Loop> loops, std::int64_t run, double mean_windows);

}  // namespace restride::cpu
