// The arithmetic on one element, for the host and for CUDA kernels. It defines the bits that every back end gives.
// Host code that uses it is compiled with -ffp-contract=off, and runs in the default floating-point environment.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "restride/export.hpp"

namespace restride::element {

struct Float16 {
  std::uint16_t bits;
};

struct BFloat16 {
  std::uint16_t bits;
};

/// The types that can be cast. Those up to `u64` are integers.
enum class Number { boolean, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64 };

/// Calls `visitor` with a zero of the type.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Visitor>
RESTRIDE_HOST_DEVICE auto visit(Number number, const Visitor& visitor) {
  // clang-format off
  switch (number) {
    case Number::boolean: return visitor(bool{});
    case Number::i8: return visitor(std::int8_t{});
    case Number::u8: return visitor(std::uint8_t{});
    case Number::i16: return visitor(std::int16_t{});
    case Number::u16: return visitor(std::uint16_t{});
    case Number::i32: return visitor(std::int32_t{});
    case Number::u32: return visitor(std::uint32_t{});
    case Number::i64: return visitor(std::int64_t{});
    case Number::u64: return visitor(std::uint64_t{});
    case Number::f16: return visitor(Float16{});
    case Number::bf16: return visitor(BFloat16{});
    case Number::f32: return visitor(float{});
    case Number::f64: break;
  }
  // clang-format on
  return visitor(double{});
}

/// Every NaN that a cast or the arithmetic gives has all bits set but the sign, like those of NVIDIA's own casts.
inline constexpr std::uint16_t nan16 = 0x7FFF;
inline constexpr std::uint32_t nan32 = 0x7FFFFFFF;
inline constexpr std::uint64_t nan64 = 0x7FFFFFFFFFFFFFFF;

/// As a bool, any byte but 0 is true.
template <class To, class From>
RESTRIDE_HOST_DEVICE To same_bits(From value) {
  static_assert(sizeof(To) == sizeof(From));
  if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else {
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
  }
}

RESTRIDE_HOST_DEVICE inline float to_float(BFloat16 value) { return same_bits<float>(std::uint32_t{value.bits} << 16); }

RESTRIDE_HOST_DEVICE inline float to_float(Float16 value) {
#ifdef __CUDA_ARCH__
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
#else
  const std::uint32_t magnitude = value.bits & 0x7FFFU;
  const std::uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 0x70000000 : 0x38000000);
  const auto subnormal = same_bits<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return same_bits<float>((magnitude < 0x400 ? subnormal : normal) | (value.bits & 0x8000U) << 16);
#endif
}

RESTRIDE_HOST_DEVICE inline BFloat16 to_bfloat16(float value) {
  const auto bits = same_bits<std::uint32_t>(value);
  return {value != value ? nan16 : static_cast<std::uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16)};
}

RESTRIDE_HOST_DEVICE inline Float16 to_float16(float value) {
  std::uint16_t result = 0;
#ifdef __CUDA_ARCH__
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(value));
#else
  const auto bits = same_bits<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFF;
  const std::uint32_t normal = (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  // The last place of a float32 near 0.5 is that of a subnormal float16, so the addition does the rounding.
  const std::uint32_t subnormal = same_bits<std::uint32_t>(same_bits<float>(magnitude) + 0.5F) - 0x3F000000;
  const std::uint32_t rounded = magnitude < 0x38800000 ? subnormal : normal < 0x7C00 ? normal : 0x7C00;
  result = static_cast<std::uint16_t>(rounded | (bits >> 16 & 0x8000));
#endif
  return {value != value ? nan16 : result};
}

/// A float32 that rounds to 16 bits as `value` itself does: cut towards zero after 13 bits of the fraction, with
/// the last of those set if any was lost. So few bits are exact in float32 wherever a 16-bit float is not 0.
template <class From>
RESTRIDE_HOST_DEVICE float sticky_float(From value) {
  if constexpr (std::is_same_v<From, float> || sizeof(From) < 4) {
    return static_cast<float>(value);
  } else if constexpr (std::is_integral_v<From> && sizeof(From) == 8) {
#ifdef __CUDA_ARCH__
    const float cut = std::is_signed_v<From> ? __ll2float_rz(value) : __ull2float_rz(value);
    return same_bits<float>(same_bits<std::uint32_t>(cut) | (static_cast<From>(cut) != value ? 1 : 0));
#else
    const auto bits = static_cast<std::uint64_t>(value);
    const bool negative = std::is_signed_v<From> && bits >> 63 != 0;
    const std::uint64_t magnitude = negative ? 0 - bits : bits;
    const std::uint64_t lost = magnitude >> 53 != 0 ? magnitude & 0x7FF : 0;
    const auto exact = static_cast<double>((magnitude - lost) | (lost != 0 ? 0x800 : 0));
    return sticky_float(negative ? -exact : exact);
#endif
  } else {
    constexpr std::uint64_t low = (std::uint64_t{1} << 39) - 1;
    const auto bits = same_bits<std::uint64_t>(static_cast<double>(value));
    return static_cast<float>(same_bits<double>((((bits & low) + low) | bits) & ~low));
  }
}

template <class To, class From>
RESTRIDE_HOST_DEVICE To to_integer(From value) {
  constexpr auto highest = static_cast<To>(~std::uint64_t{0} >> (64 - 8 * sizeof(To) + std::is_signed_v<To>));
  constexpr auto lowest = static_cast<To>(~highest);
  if constexpr (std::is_floating_point_v<From>) {
#ifdef __CUDA_ARCH__
    // These saturate. From float32 to 32 bits they also take NaN as 0.
    if constexpr (std::is_same_v<From, float> && std::is_same_v<To, std::uint8_t>) {
      std::uint32_t whole;
      asm("cvt.rni.sat.u8.f32 %0, %1;" : "=r"(whole) : "f"(value));
      return whole;
    } else if constexpr (std::is_same_v<From, float> && sizeof(To) <= 4) {
      return std::is_signed_v<To> ? to_integer<To>(__float2int_rn(value)) : to_integer<To>(__float2uint_rn(value));
    } else if constexpr (sizeof(To) <= 4) {
      const To whole =
          std::is_signed_v<To> ? to_integer<To>(__double2int_rn(value)) : to_integer<To>(__double2uint_rn(value));
      return value != value ? To{0} : whole;
    } else if constexpr (std::is_same_v<From, float>) {
      return value != value ? To{0} : std::is_signed_v<To> ? To(__float2ll_rn(value)) : To(__float2ull_rn(value));
    } else {
      return value != value ? To{0} : std::is_signed_v<To> ? To(__double2ll_rn(value)) : To(__double2ull_rn(value));
    }
#else
    if constexpr (sizeof(To) <= 4) {
      // Without branches, so that a loop of these becomes vectors. The sum's last place is 1, so the addition rounds.
      using Real = std::conditional_t<sizeof(To) <= 2, From, double>;
      constexpr Real large = sizeof(Real) == 4 ? 0x1.8p23 : 0x1.8p52;
      Real clamped = value == value ? static_cast<Real>(value) : 0;  // NOLINT(misc-redundant-*)
      clamped = clamped > Real{lowest} ? clamped : Real{lowest};
      clamped = clamped < Real{highest} ? clamped : Real{highest};
      using Whole = std::conditional_t<sizeof(To) <= 2, std::int32_t, To>;
      return static_cast<To>(static_cast<Whole>((clamped + large) - large));
    } else {
      // `highest` rounds up to the first value that is out of range.
      if (value > static_cast<From>(lowest) && value < static_cast<From>(highest)) {
        return static_cast<To>(std::rint(value));
      }
      return value > 0 ? highest : value < 0 ? lowest : To{0};
    }
#endif
  } else {
    constexpr auto most = static_cast<From>(~std::uint64_t{0} >> (64 - 8 * sizeof(From) + std::is_signed_v<From>));
    if constexpr (std::is_signed_v<From> && (std::is_unsigned_v<To> || sizeof(To) < sizeof(From))) {
      value = value < static_cast<From>(lowest) ? static_cast<From>(lowest) : value;
    }
    if constexpr (static_cast<std::uint64_t>(most) > static_cast<std::uint64_t>(highest)) {
      value = value > static_cast<From>(highest) ? static_cast<From>(highest) : value;
    }
    return static_cast<To>(value);
  }
}

/// Rounds once, to nearest with ties to even. Integers saturate and take NaN as 0; floats overflow to infinity.
/// All but zero is true, and so is NaN.
template <class To, class From>
RESTRIDE_HOST_DEVICE To cast(From value) {
  if constexpr (std::is_class_v<From>) {
    return cast<To>(to_float(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To>) {
    return to_integer<To>(value);
  } else if constexpr (std::is_same_v<To, Float16>) {
    return to_float16(sticky_float(value));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(sticky_float(value));
  } else if constexpr (std::is_integral_v<From>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_same_v<To, float>) {
    return value != value ? same_bits<float>(nan32) : static_cast<float>(value);  // NOLINT(misc-redundant-*)
  } else {
    return value != value ? same_bits<double>(nan64) : static_cast<double>(value);  // NOLINT(misc-redundant-*)
  }
}

/// One channel's `(x * multiplier - subtrahend) / divisor`, which covers both directions of a normalisation.
template <class Real>
struct Coefficients {
  Real multiplier = 1;
  Real subtrahend = 0;
  Real divisor = 1;
};

/// Three IEEE 754 operations, each rounded to `Real`, with subnormals. An element goes through
/// `cast<To>(normalize(cast<Real>(x), coefficients))`.
template <class Real>
RESTRIDE_HOST_DEVICE Real normalize(Real value, const Coefficients<Real>& with) {
#ifdef __CUDA_ARCH__
  // nvcc never fuses these.
  if constexpr (std::is_same_v<Real, float>) {
    return __fdiv_rn(__fsub_rn(__fmul_rn(value, with.multiplier), with.subtrahend), with.divisor);
  } else {
    return __ddiv_rn(__dsub_rn(__dmul_rn(value, with.multiplier), with.subtrahend), with.divisor);
  }
#else
  return (value * with.multiplier - with.subtrahend) / with.divisor;
#endif
}

}  // namespace restride::element
