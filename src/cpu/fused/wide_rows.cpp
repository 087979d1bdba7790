// Values pass through a wide type in short batches, so that the code grows with the types and not with their pairs.
// The loops are plain, and the compiler makes vectors of them.
#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "cpu/fused/rows.hpp"
#include "cpu/machine.hpp"

// One set of vector instructions is enough here, and each more would take long to compile.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (~(HWY_SCALAR | HWY_EMU128 | HWY_AVX2 | HWY_NEON | (HWY_NEON << 1)))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/wide_rows.cpp"
#include <hwy/foreach_target.h>
// This must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {
namespace {

using element::Number;
using Stage = void (*)(const void* source, void* destination, std::int64_t count);

constexpr std::int64_t batch = 512;

template <class From, class Cast>
HWY_INLINE void for_each(const void* __restrict source, void* __restrict destination, std::int64_t count,
                         const Cast& cast) {
  for (std::int64_t i = 0; i < count; ++i) {
    std::conditional_t<std::is_same_v<From, bool>, std::uint8_t, From> value{};
    std::memcpy(&value, static_cast<const std::byte*>(source) + i * sizeof(From), sizeof(From));
    const auto result = cast(element::same_bits<From>(value));
    std::memcpy(static_cast<std::byte*>(destination) + i * sizeof result, &result, sizeof result);
  }
}

/// AVX2 converts no 64-bit integers. So a batch is first taken to fit in fewer bits, and is done again if it does not.
/// Returns whether it did.
template <class To, class From>
HWY_INLINE bool cast_if_small(const void* __restrict source, void* __restrict destination, std::int64_t count) {
  std::uint64_t excess = 0;
  for_each<From>(source, destination, count, [&](From value) HWY_ATTR {
    constexpr double large = 0x1.8p52;  // Its last place is 1, so an integer adds to its bits as it adds to its value.
    const auto origin = element::same_bits<std::uint64_t>(large);
    if constexpr (std::is_integral_v<From>) {
      excess |= (static_cast<std::uint64_t>(value) + (std::is_signed_v<From> ? std::uint64_t{1} << 50 : 0)) >> 51;
      const double exact = element::same_bits<double>(origin + static_cast<std::uint64_t>(value)) - large;
      if constexpr (std::is_class_v<To>) {
        return element::sticky_float(exact);
      } else {
        return static_cast<To>(exact);
      }
    } else {
      const std::uint64_t whole = element::same_bits<std::uint64_t>(value + large) - origin;
      excess |= (whole + (std::is_signed_v<To> ? std::uint64_t{1} << 49 : 0)) >> 50;
      return static_cast<To>(whole);
    }
  });
  return excess == 0;
}

template <class T>
constexpr bool is_long = std::is_integral_v<T> && sizeof(T) == 8;

template <class To, class From>
HWY_FLATTEN void cast_all(const void* source, void* destination, std::int64_t count) {
  if constexpr ((is_long<To> && std::is_floating_point_v<From>) || (is_long<From> && std::is_floating_point_v<To>)) {
    if (cast_if_small<To, From>(source, destination, count)) {
      return;
    }
  }
  for_each<From>(source, destination, count, [](From value) HWY_ATTR {
    if constexpr (std::is_same_v<To, bool>) {
      return static_cast<std::uint8_t>(element::cast<bool>(value));
    } else {
      return element::cast<To>(value);
    }
  });
}

/// The first step to a 16-bit float.
template <class From>
HWY_FLATTEN void stick_all(const void* source, void* destination, std::int64_t count) {
  if constexpr (is_long<From>) {
    if (cast_if_small<element::Float16, From>(source, destination, count)) {
      return;
    }
  }
  for_each<From>(source, destination, count, [](From value) HWY_ATTR { return element::sticky_float(value); });
}

template <class Real>
void normalize_all(Real* __restrict values, std::int64_t count, const Real* __restrict table, const Row& row) {
  const std::int64_t pitch = row.pitch;
  const element::Coefficients<Real> one{table[0], table[pitch], table[2 * pitch]};
  if (row.period > 1) {
    for (std::int64_t i = 0; i < count; ++i) {
      values[i] = element::normalize(values[i], {table[i], table[pitch + i], table[2 * pitch + i]});
    }
  } else if (row.divides) {
    std::transform(values, values + count, values, [&](Real value) HWY_ATTR { return element::normalize(value, one); });
  } else {
    std::transform(values, values + count, values,
                   [&](Real value) HWY_ATTR { return value * one.multiplier - one.subtrahend; });
  }
}

bool is_half(Number number) { return number == Number::f16 || number == Number::bf16; }

/// Whether `Wide` holds every value of `From`, or is the type in which that is normalised.
template <class Wide, class From>
constexpr bool passes_through =
    !std::is_class_v<From> && (std::is_same_v<Wide, double> || std::is_same_v<Wide, From> ||
                               (std::is_integral_v<From> && sizeof(From) <= (sizeof(Wide) == 8 ? 4 : 2)));

template <class Wide>
Stage loader(Number from) {
  return element::visit(from, []<class From>(From) -> Stage {
    if constexpr (passes_through<Wide, From> && !(std::is_same_v<Wide, std::uint64_t> && sizeof(From) < 8)) {
      return cast_all<Wide, From>;
    }
    return nullptr;
  });
}

/// To a 16-bit float, it gives the float32 to be rounded.
template <class Wide>
Stage storer(Number to) {
  return element::visit(to, []<class To>(To) -> Stage {
    if constexpr (std::is_class_v<To>) {
      return stick_all<Wide>;
    } else {
      return cast_all<To, Wide>;
    }
  });
}

/// Between float32 and a 16-bit float.
class Halves {
 public:
  Halves(Number half, bool widens) : vectors_(half_kernel(half, widens)) {
    if (half == Number::f16) {
      scalars_ = widens ? cast_all<float, element::Float16> : cast_all<element::Float16, float>;
    } else {
      scalars_ = widens ? cast_all<float, element::BFloat16> : cast_all<element::BFloat16, float>;
    }
  }

  void operator()(const void* source, void* destination, std::int64_t count) const {
    if (vectors_ != nullptr && count >= Row::overhang) {
      vectors_({static_cast<const std::byte*>(source), static_cast<std::byte*>(destination), count});
    } else {
      scalars_(source, destination, count);
    }
  }

 private:
  HalfKernel vectors_;
  Stage scalars_;
};

/// A step is left out where the values have its type already.
template <class Wide>
void map_through(const ValueMap& values, const Row& row, Number wide) {
  const bool from_half = is_half(values.from());
  const bool to_half = is_half(values.to());
  const Number loaded = from_half ? Number::f32 : values.from();
  const auto* const table = static_cast<const Wide*>(row.coefficients);
  const Stage load = loaded == wide && table == nullptr ? nullptr : loader<Wide>(loaded);
  const Stage store = to_half && wide == Number::f32 ? nullptr : storer<Wide>(values.to());
  const Halves widen(values.from(), true);
  const Halves narrow(values.to(), false);
  const std::int64_t from_size = values.source_type().size();
  const std::int64_t to_size = values.destination_type().size();
  const bool streams = row.streams && row.count * to_size >= 8 * cache_line;
  alignas(cache_line) std::array<Wide, batch> middle;
  alignas(cache_line) std::array<float, batch> singles;
  alignas(cache_line) std::array<std::uint64_t, batch> results;

  for (std::int64_t at = 0, count = 0; at < row.count; at += count) {
    std::byte* const destination = row.destination + at * to_size;
    const std::int64_t slot = row.period > 1 ? at % row.period : 0;
    // Batches end with cache lines, so that only the row's own ends are not streamed.
    const auto past_line = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(destination) % cache_line);
    count = std::min({batch - past_line / to_size, row.count - at, row.period > 1 ? row.period - slot : batch});
    const void* next = row.source + at * from_size;
    void* const output = streams ? static_cast<void*>(results.data()) : destination;
    if (from_half) {
      widen(std::exchange(next, singles.data()), singles.data(), count);
    }
    if (load != nullptr) {
      load(std::exchange(next, middle.data()), middle.data(), count);
    }
    if constexpr (std::is_floating_point_v<Wide>) {
      if (table != nullptr) {
        normalize_all(middle.data(), count, table + slot, row);
      }
    }
    if (store != nullptr) {
      store(std::exchange(next, singles.data()), to_half ? singles.data() : output, count);
    }
    if (to_half) {
      narrow(next, output, count);
    }
    if (streams) {
      stream_run(static_cast<const std::byte*>(output), destination, count * to_size,
                 static_cast<const std::byte*>(output));
    }
    row.report(count);
  }
}

void map_any(const ValueMap& values, const Row& row) {
  const Number from = values.from();
  const bool normalizes = row.coefficients != nullptr;
  if (normalizes ? values.in_float32()
                 : is_half(from) || from == Number::f32 || (from <= Number::u16 && is_half(values.to()))) {
    map_through<float>(values, row, Number::f32);
  } else if (normalizes || from == Number::f64) {
    map_through<double>(values, row, Number::f64);
  } else if (from <= Number::i32) {
    map_through<std::int32_t>(values, row, Number::i32);
  } else if (from != Number::u64) {
    map_through<std::int64_t>(values, row, Number::i64);
  } else {
    map_through<std::uint64_t>(values, row, Number::u64);
  }
}

}  // namespace
}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::cpu {
namespace {

HWY_EXPORT(map_any);

}  // namespace

void map_batches(const ValueMap& values, const Row& row) { HWY_DYNAMIC_DISPATCH(map_any)(values, row); }

}  // namespace restride::cpu
#endif
