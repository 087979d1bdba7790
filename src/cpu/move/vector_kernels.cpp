// Compiles the vector kernels for each instruction set, and picks one at run time.
#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "cpu/machine.hpp"
#include "cpu/move/kernels.hpp"
#include "cpu/targets.hpp"
#include "restride/system.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/move/vector_kernels.cpp"
#include <hwy/foreach_target.h>
// This must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {
namespace {

std::int64_t current_target() { return HWY_TARGET; }

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

// The element kernel takes any tile that has both tables, and no other tile is made without vectors.
void move_tile(const Tile& tile, const std::byte* source, const std::byte* /*source_end*/, std::byte* output,
               Pipeline& pipeline) {
  move_elements(tile, source, output, pipeline);
}

#else

namespace hn = hwy::HWY_NAMESPACE;

/// Memory sets the pace, and 64-byte shuffles measured no faster than these.
template <class T>
using Wide = hn::CappedTag<T, 32 / sizeof(T)>;

template <class D>
constexpr std::int64_t vector_bytes = hn::MaxLanes(D()) * sizeof(hn::TFromD<D>);

template <class D>
HWY_INLINE hn::Vec<D> load(D d, const std::byte* from) {
  return hn::BitCast(d, hn::LoadU(hn::Repartition<std::uint8_t, D>(), reinterpret_cast<const std::uint8_t*>(from)));
}

template <class D>
HWY_NOINLINE hn::Vec<D> load_part(D d, const std::byte* from, std::int64_t lanes) {
  std::array<std::byte, vector_bytes<D> > padded{};
  std::memcpy(padded.data(), from, lanes * sizeof(hn::TFromD<D>));
  return load(d, padded.data());
}

template <class D>
HWY_INLINE void store(D /*d*/, hn::Vec<D> vector, std::byte* to) {
  const hn::Repartition<std::uint8_t, D> bytes;
  hn::StoreU(hn::BitCast(bytes, vector), bytes, reinterpret_cast<std::uint8_t*>(to));
}

#include "cpu/move/narrow-inl.hpp"
#include "cpu/move/shuffle-inl.hpp"
#include "cpu/move/transpose-inl.hpp"

template <class T>
void move_lanes(const Tile& tile, const std::byte* source, const std::byte* source_end, std::byte* output,
                Pipeline& pipeline) {
  if (tile.kernel != Kernel::transpose) {
    const std::int64_t pixels = tile.kernel == Kernel::interleave ? tile.columns : tile.rows;
    if (pixels * tile.run >= vector_bytes<Wide<T> >) {
      move_narrow(Wide<T>(), tile, source, output, pipeline);
    } else {
      move_narrow(hn::Full128<T>(), tile, source, output, pipeline);
    }
  } else if (tile.columns * tile.run >= block_bytes) {
    transpose<T>(tile, source, output, pipeline);
  } else if (tile.rows * tile.run >= vector_bytes<Wide<T> > && source_end - source >= tile.reach + block_bytes) {
    transpose_few_columns<false>(Wide<T>(), tile, source, source_end, output, pipeline);
  } else {
    transpose_few_columns<true>(hn::Full128<T>(), tile, source, source_end, output, pipeline);
  }
}

void move_tile(const Tile& tile, const std::byte* source, const std::byte* source_end, std::byte* output,
               Pipeline& pipeline) {
  if (tile.kernel == Kernel::shuffle) {
    shuffle(tile, source, output, pipeline);
  } else if (tile.kernel == Kernel::short_rows) {
    (tile.run == 1 ? transpose_short_rows<std::uint8_t> : transpose_short_rows<std::uint16_t>)(tile, source, output,
                                                                                               pipeline);
  } else if (tile.kernel == Kernel::triples) {
    transpose_triples(tile, source, output, pipeline);
  } else if (tile.run == 1) {
    move_lanes<std::uint8_t>(tile, source, source_end, output, pipeline);
  } else if (tile.run == 2) {
    move_lanes<std::uint16_t>(tile, source, source_end, output, pipeline);
  } else if (tile.run == 4) {
    move_lanes<std::uint32_t>(tile, source, source_end, output, pipeline);
  } else {
    move_lanes<std::uint64_t>(tile, source, source_end, output, pipeline);
  }
}

#endif

}  // namespace
}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride {
namespace cpu {
namespace {

HWY_EXPORT(current_target);
HWY_EXPORT(move_tile);

std::int64_t chosen_target() { return HWY_DYNAMIC_DISPATCH(current_target)(); }

}  // namespace

bool has_vector_kernels() { return (chosen_target() & (HWY_SCALAR | HWY_EMU128)) == 0; }

void move_vectors(const Tile& tile, const std::byte* source, const std::byte* source_end, std::byte* output,
                  Pipeline& pipeline) {
  HWY_DYNAMIC_DISPATCH(move_tile)(tile, source, source_end, output, pipeline);
}

}  // namespace cpu

CpuInfo cpu_info() {
  CpuInfo info{hwy::TargetName(cpu::chosen_target()), {}, cpu::default_threads()};
  // Better targets have lower bits.
  for (std::int64_t rest = hwy::SupportedTargets() & HWY_TARGETS; rest != 0; rest &= rest - 1) {
    info.simd_targets.emplace_back(hwy::TargetName(rest & -rest));
  }
  return info;
}

}  // namespace restride
#endif
