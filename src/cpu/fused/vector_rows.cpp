// Casts from the types that float32 holds, in one pass. It gives the bits that plan/element.hpp defines.
#include <algorithm>
#include <array>
#include <concepts>
#include <limits>

#include "cpu/fused/rows.hpp"
#include "cpu/machine.hpp"

// AVX-512 would add nothing to vectors of this width.
#define RESTRIDE_WITHOUT_AVX3
#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/vector_rows.cpp"
#include <hwy/foreach_target.h>
// This must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

RowKernel choose_kernel(const ValueMap& /*values*/) { return map_batches; }
RowKernel choose_channel_kernel(const ValueMap& /*values*/) { return nullptr; }
HalfKernel choose_half_kernel(element::Number /*half*/, bool /*widens*/) { return nullptr; }

#else

namespace hn = hwy::HWY_NAMESPACE;

#include "cpu/fused/casts-inl.hpp"

/// Each step takes two vectors of floats.
constexpr std::int64_t step = 2 * lanes;
static_assert(step <= Row::overhang);

/// Takes at least one step, and the last overlaps the one before.
template <class From, class To>
HWY_NOINLINE void map_range(const Row& row, std::int64_t begin, std::int64_t end, bool streams) {
  constexpr bool may_be_nan = !std::is_integral_v<From>;
  const std::byte* source = row.source;
  std::byte* destination = row.destination;
  const auto* table = static_cast<const float*>(row.coefficients);
  const bool divides = row.divides;
  std::int64_t pitch = row.pitch;
  std::int64_t period = row.period;
  std::array<float, 3 * step> repeated;
  if (table != nullptr && period == 1) {
    for (std::int64_t i = 0; i < 6; ++i) {
      hn::StoreU(hn::Set(floats, table[i / 2 * pitch]), floats, &repeated[i * lanes]);
    }
    table = repeated.data();
    pitch = period = step;
  }
  const auto map = [&](std::int64_t at, std::int64_t slot) HWY_ATTR {
    auto vector = load(From{}, source + at * sizeof(From));
    if (table != nullptr) {
      vector = hn::Sub(hn::Mul(vector, hn::LoadU(floats, table + slot)), hn::LoadU(floats, table + pitch + slot));
      vector = divides ? hn::Div(vector, hn::LoadU(floats, table + 2 * pitch + slot)) : vector;
    }
    return vector;
  };
  const auto slot_at = [&](std::int64_t at) { return at == 0 || row.period == 1 ? 0 : at % period; };
  const std::int64_t stint = row.pacer == nullptr ? row.count : Pipeline::step_bytes / Row::paced_bytes;
  for (std::int64_t at = begin, slot = slot_at(at); at < end;) {
    if (at + step > end) {
      at = end - step;
      slot = slot_at(at);
    }
    const std::int64_t count = std::min(stint, end - at);
    for (const std::int64_t last = at + count - step; at <= last; at += step) {
      store<may_be_nan>(To{}, map(at, slot), map(at + lanes, slot + lanes), destination + at * sizeof(To), streams);
      slot = slot + step < period ? slot + step : slot + step - period;
    }
    row.report(count);
  }
}

/// Picks a step's worth of one channel out of 8-bit pixels, four at a time. It reads nothing beyond the last of them.
template <class Byte>
class ChannelLoader {
 public:
  constexpr explicit ChannelLoader(std::int64_t pixel) {
    // A signed byte goes to the top of its word, to be shifted down with its sign.
    constexpr std::int64_t place = std::is_signed_v<Byte> ? 3 : 0;
    picks_.fill(0x80);
    for (std::int64_t i = 0; i < step; ++i) {
      starts_[i / 4] = std::min(i / 4 * 4 * pixel, (step - 1) * pixel + 1 - 16);
      picks_[4 * i + place] = static_cast<std::uint8_t>(i * pixel - starts_[i / 4]);
    }
  }

  template <std::int64_t Half>
  HWY_INLINE FloatVector load(const std::byte* from) const {
    const hn::Repartition<std::uint8_t, Floats> bytes;
    const auto picked = hn::BitCast(words, hn::TableLookupBytesOr0(blocks(bytes, from, &starts_[Half * lanes / 4]),
                                                                   hn::LoadU(bytes, &picks_[Half * lanes * 4])));
    return hn::ConvertTo(floats, std::is_signed_v<Byte> ? hn::ShiftRight<24>(picked) : picked);
  }

 private:
  template <class D>
  static HWY_INLINE hn::Vec<D> blocks(D d, const std::byte* from, const std::int64_t* starts) {
    if constexpr (hn::MaxLanes(D()) == 16) {
      return load_lanes(d, from + starts[0]);
    } else {
      return hn::Combine(d, load_lanes(hn::Half<D>(), from + starts[1]), load_lanes(hn::Half<D>(), from + starts[0]));
    }
  }

  std::array<std::int64_t, step / 4> starts_{};
  std::array<std::uint8_t, 4 * step> picks_{};
};

/// As `map_range`, for `channel_kernel`. The shuffles run beside the division, so the split costs no time of its own.
template <class From, class To, std::int64_t Pixel>
HWY_NOINLINE void map_channel_range(const Row& row, std::int64_t begin, std::int64_t end, bool streams) {
  static constexpr ChannelLoader<From> loader(Pixel);
  const std::byte* source = row.source;
  std::byte* destination = row.destination;
  const auto* table = static_cast<const float*>(row.coefficients);
  const bool divides = row.divides;
  const auto multiplier = hn::Set(floats, table != nullptr ? table[0] : 1);
  const auto subtrahend = hn::Set(floats, table != nullptr ? table[row.pitch] : 0);
  const auto divisor = hn::Set(floats, table != nullptr ? table[2 * row.pitch] : 1);
  const auto map = [&](FloatVector vector) HWY_ATTR {
    vector = table != nullptr ? hn::Sub(hn::Mul(vector, multiplier), subtrahend) : vector;
    return divides ? hn::Div(vector, divisor) : vector;
  };
  const std::int64_t stint = row.pacer == nullptr ? row.count : Pipeline::step_bytes / Row::paced_bytes;
  for (std::int64_t at = begin; at < end;) {
    at = std::min(at, end - step);
    const std::int64_t count = std::min(stint, end - at);
    for (const std::int64_t last = at + count - step; at <= last; at += step) {
      const std::byte* from = source + at * Pixel;
      store<false>(To{}, map(loader.template load<0>(from)), map(loader.template load<1>(from)),
                   destination + at * sizeof(To), streams);
    }
    row.report(count);
  }
}

using Range = decltype(&map_range<float, float>);

/// Streams whole cache lines only, and never a line that an ordinary store touches.
void map_streamed(const Row& row, std::int64_t size, Range range) {
  const auto start = reinterpret_cast<std::uintptr_t>(row.destination);
  const auto edge = [&](std::uintptr_t bytes) {
    const auto count = static_cast<std::int64_t>(bytes % cache_line) / size;
    return count > 0 && count < step ? count + cache_line / size : count;
  };
  const std::int64_t first = edge(-start);
  const std::int64_t last = row.count - edge(start + row.count * size);
  if (first > 0) {
    range(row, 0, first, false);
  }
  range(row, first, last, true);
  if (last < row.count) {
    range(row, last, row.count, false);
  }
}

void map_row(const Row& row, std::int64_t size, Range range) {
  if (row.streams && size > 1 && row.count * size >= 8 * cache_line &&
      reinterpret_cast<std::uintptr_t>(row.destination) % size == 0) {
    map_streamed(row, size, range);
  } else {
    range(row, 0, row.count, false);
  }
}

template <class From, class To>
void map_vectors(const ValueMap& values, const Row& row) {
  if (row.count < step) {
    map_batches(values, row);
  } else {
    map_row(row, sizeof(To), map_range<From, To>);
  }
}

template <class From, class To>
void map_channel(const ValueMap& /*values*/, const Row& row) {
  map_row(row, sizeof(To), row.source_step == 3 ? map_channel_range<From, To, 3> : map_channel_range<From, To, 4>);
}

template <class T>
constexpr bool has_vectors = (sizeof(T) <= 2 && !std::is_same_v<T, bool>) || std::is_same_v<T, float>;

RowKernel choose_kernel(const ValueMap& values) {
  if (!values.in_float32() && !values.coefficients().empty()) {
    return map_batches;
  }
  return element::visit(values.from(), [&]<class From>(From) {
    return element::visit(values.to(), []<class To>(To) -> RowKernel {
      if constexpr (has_vectors<From> && (has_vectors<To> || std::is_same_v<To, std::int32_t>)) {
        return map_vectors<From, To>;
      }
      return map_batches;
    });
  });
}

template <class From, class To>
void cast_halves(const Row& row) {
  map_row(row, sizeof(To), map_range<From, To>);
}

HalfKernel choose_half_kernel(element::Number half, bool widens) {
  if (half == element::Number::f16) {
    return widens ? cast_halves<element::Float16, float> : cast_halves<float, element::Float16>;
  }
  return widens ? cast_halves<element::BFloat16, float> : cast_halves<float, element::BFloat16>;
}

RowKernel choose_channel_kernel(const ValueMap& values) {
  return element::visit(values.from(), [&]<class From>(From) {
    return element::visit(values.to(), []<class To>(To) -> RowKernel {
      if constexpr (sizeof(From) == 1 && has_vectors<From> && sizeof(To) > 1 && has_vectors<To>) {
        return map_channel<From, To>;
      }
      return nullptr;
    });
  });
}

#endif

}  // namespace
}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::cpu {
namespace {

HWY_EXPORT(choose_kernel);
HWY_EXPORT(choose_channel_kernel);
HWY_EXPORT(choose_half_kernel);

}  // namespace

RowKernel row_kernel(const ValueMap& values) { return HWY_DYNAMIC_DISPATCH(choose_kernel)(values); }

HalfKernel half_kernel(element::Number half, bool widens) {
  return HWY_DYNAMIC_DISPATCH(choose_half_kernel)(half, widens);
}

RowKernel channel_kernel(const ValueMap& values) { return HWY_DYNAMIC_DISPATCH(choose_channel_kernel)(values); }

}  // namespace restride::cpu
#endif
