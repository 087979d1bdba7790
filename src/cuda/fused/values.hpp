// What a kernel does to a group of values, in registers, with the bits that plan/element.hpp defines. A kernel is
// compiled for each width of the result, and branches on the types once for the whole group. Values pass through one of
// a few wide types, so the code grows with the number of types and not of pairs.
#pragma once

#include "cuda/thread.hpp"
#include "plan/value_map.hpp"

namespace restride::cuda {

using element::Number;

/// `Count` elements of `Size` bytes.
template <int Size, int Count>
using Group = Vector<(Size * Count + 3) / 4 * 4>;

/// The elements that a thread writes at once.
RESTRIDE_HOST_DEVICE constexpr int group_size(std::int64_t size) { return size == 1 ? 8 : static_cast<int>(16 / size); }

template <int Size>
using Unsigned = std::conditional_t<Size == 8, std::uint64_t, Word<Size>>;

template <int Size, int Count>
RESTRIDE_KERNEL_CODE Unsigned<Size> element_of(const Group<Size, Count>& group, int i) {
  if constexpr (Size == 8) {
    return group.word[2 * i] | std::uint64_t{group.word[2 * i + 1]} << 32;
  } else {
    return static_cast<Unsigned<Size>>(group.word[i * Size / 4] >> i * Size % 4 * 8);
  }
}

/// Packs the elements whose bits `bits(i)` gives.
template <int Size, int Count, class Bits>
RESTRIDE_KERNEL_CODE Group<Size, Count> pack(const Bits& bits) {
  const auto low = [&](int i) { return i < Count ? static_cast<std::uint32_t>(bits(i)) : 0; };
  Group<Size, Count> group;
  RESTRIDE_UNROLL
  for (int word = 0; word < (Size * Count + 3) / 4; ++word) {
    if constexpr (Size == 1) {
      group.word[word] = select_bytes(select_bytes(low(4 * word), low(4 * word + 1), 0x40),
                                      select_bytes(low(4 * word + 2), low(4 * word + 3), 0x40), 0x5410);
    } else if constexpr (Size == 2) {
      group.word[word] = select_bytes(low(2 * word), low(2 * word + 1), 0x5410);
    } else {
      group.word[word] = static_cast<std::uint32_t>(bits(word * 4 / Size) >> (Size == 8 ? word % 2 * 32 : 0));
    }
  }
  return group;
}

template <class To, int Count, class Wide>
RESTRIDE_KERNEL_CODE Group<sizeof(To), Count> encode_as(const Wide (&values)[Count]) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (std::is_class_v<To>) {
    Group<2, Count> group;  // These give `element::nan16` for any NaN.
    RESTRIDE_UNROLL
    for (int i = 0; i < Count; i += 2) {
      const float low = element::sticky_float(values[i]);
      const float high = i + 1 < Count ? element::sticky_float(values[i + 1]) : 0;
      if constexpr (std::is_same_v<To, element::Float16>) {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(group.word[i / 2]) : "f"(high), "f"(low));
      } else {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(group.word[i / 2]) : "f"(high), "f"(low));
      }
    }
    return group;
  } else
#endif
  {
    return pack<sizeof(To), Count>([&](int i) {
      if constexpr (std::is_integral_v<To>) {
        return element::cast<To>(values[i]);
      } else {
        return element::same_bits<Unsigned<sizeof(To)>>(element::cast<To>(values[i]));
      }
    });
  }
}

/// Casts to the type `to`, which has `Size` bytes.
template <int Size, int Count, class Wide>
RESTRIDE_KERNEL_CODE Group<Size, Count> encode(Number to, const Wide (&values)[Count]) {
  if constexpr (Size == 1) {
    return to == Number::u8   ? encode_as<std::uint8_t>(values)
           : to == Number::i8 ? encode_as<std::int8_t>(values)
                              : encode_as<bool>(values);
  } else if constexpr (Size == 2) {
    return to == Number::f16    ? encode_as<element::Float16>(values)
           : to == Number::bf16 ? encode_as<element::BFloat16>(values)
           : to == Number::i16  ? encode_as<std::int16_t>(values)
                                : encode_as<std::uint16_t>(values);
  } else if constexpr (Size == 4) {
    return to == Number::f32   ? encode_as<float>(values)
           : to == Number::i32 ? encode_as<std::int32_t>(values)
                               : encode_as<std::uint32_t>(values);
  } else {
    return to == Number::f64   ? encode_as<double>(values)
           : to == Number::i64 ? encode_as<std::int64_t>(values)
                               : encode_as<std::uint64_t>(values);
  }
}

/// `read(i, T{})` gives element i as a T.
template <class From, class Wide, int Count, class Read>
RESTRIDE_KERNEL_CODE void decode_as(const Read& read, Wide (&values)[Count]) {
  RESTRIDE_UNROLL
  for (int i = 0; i < Count; ++i) {
    if constexpr (std::is_same_v<From, bool>) {
      values[i] = read(i, std::uint8_t{}) != 0 ? 1 : 0;
    } else if constexpr (std::is_class_v<From>) {
      values[i] = element::to_float(From{read(i, std::uint16_t{})});
    } else {
      values[i] = static_cast<Wide>(read(i, From{}));  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
    }
  }
}

/// For bool and the integers of 8 and 16 bits.
template <int Count, class Read>
RESTRIDE_KERNEL_CODE void decode_small(Number from, const Read& read, std::int32_t (&values)[Count]) {
  if (from == Number::u8) {
    decode_as<std::uint8_t>(read, values);
  } else if (from == Number::i16) {
    decode_as<std::int16_t>(read, values);
  } else if (from == Number::u16) {
    decode_as<std::uint16_t>(read, values);
  } else if (from == Number::i8) {
    decode_as<std::int8_t>(read, values);
  } else {
    decode_as<bool>(read, values);
  }
}

/// For the types that float32 holds.
template <int Count, class Read>
RESTRIDE_KERNEL_CODE void decode_single(Number from, const Read& read, float (&values)[Count]) {
  if (from <= Number::u16) {
    std::int32_t small[Count];
    decode_small(from, read, small);
    decode_as<std::int32_t>([&](int i, std::int32_t) { return small[i]; }, values);
  } else if (from == Number::f16) {
    decode_as<element::Float16>(read, values);
  } else if (from == Number::f32) {
    decode_as<float>(read, values);
  } else {
    decode_as<element::BFloat16>(read, values);
  }
}

// Each map below has `apply<Size, Count>(read, with)`, where `with(i)` gives the coefficients of element i. Those of
// a launch are in `channels`.

struct NoChannel {};

/// Keeps the bits.
struct MoveMap {
  static constexpr const char* name = "move";
  static constexpr int max_channels = 0;
  using Channel = NoChannel;

  template <int Size, int Count, class Read, class With>
  [[nodiscard]] RESTRIDE_KERNEL_CODE Group<Size, Count> apply(const Read& read, const With& /*with*/) const {
    Unsigned<Size> values[Count];
    decode_as<Unsigned<Size>>(read, values);
    return pack<Size, Count>([&](int i) { return values[i]; });
  }
};

struct CastMap {
  static constexpr const char* name = "cast";
  static constexpr int max_channels = 0;
  using Channel = NoChannel;

  /// The type that the values pass through.
  enum class Wide { single, integer, twice, signed64, unsigned64 };

  explicit CastMap(const ValueMap& values);

  template <int Size, int Count, class Read, class With>
  [[nodiscard]] RESTRIDE_KERNEL_CODE Group<Size, Count> apply(const Read& read, const With& /*with*/) const {
    if (wide == Wide::single) {
      float values[Count];
      decode_single(from, read, values);
      return encode<Size>(to, values);
    }
    if (wide == Wide::integer) {
      std::int32_t values[Count];
      from == Number::i32 ? decode_as<std::int32_t>(read, values) : decode_small(from, read, values);
      return encode<Size>(to, values);
    }
    if (wide == Wide::twice) {
      double values[Count];
      decode_as<double>(read, values);
      return encode<Size>(to, values);
    }
    if (wide == Wide::signed64) {
      std::int64_t values[Count];
      from == Number::i64 ? decode_as<std::int64_t>(read, values) : decode_as<std::uint32_t>(read, values);
      return encode<Size>(to, values);
    }
    std::uint64_t values[Count];
    decode_as<std::uint64_t>(read, values);
    return encode<Size>(to, values);
  }

  Number from;
  Number to;
  Wide wide = Wide::single;
};

/// Normalises in float32.
struct SingleMap {
  static constexpr const char* name = "normalise";
  static constexpr int max_channels = 128;

  struct alignas(16) Channel {
    element::Coefficients<float> with;
    float reciprocal = 1;  ///< Of the divisor, rounded to nearest.
  };

  /// How to divide. Where nothing can overflow or underflow, the product with the reciprocal and one correction by the
  /// exact remainder round as a division does (Brisebarre, Muller and Raina, 2004). An infinity needs a guard.
  enum class Division { quick, guarded, full };

  /// Takes `count` channels from `first` on. Without coefficients, it only casts.
  SingleMap(const ValueMap& values, std::int64_t first, std::int64_t count);

  template <bool Guarded>
  [[nodiscard]] static RESTRIDE_KERNEL_CODE float normalize_quickly(float value, const Channel& channel) {
#ifdef __CUDA_ARCH__
    const float dividend = __fsub_rn(__fmul_rn(value, channel.with.multiplier), channel.with.subtrahend);
#else
    const float dividend = value * channel.with.multiplier - channel.with.subtrahend;
#endif
    const float estimate = dividend * channel.reciprocal;
    // With these signs, a zero keeps its own.
    const float excess = fmaf(estimate, channel.with.divisor, -dividend);
    return fmaf(-(Guarded ? fminf(excess, 0x1p127F) : excess), channel.reciprocal, estimate);
  }

  template <int Size, int Count, class Read, class With>
  [[nodiscard]] RESTRIDE_KERNEL_CODE Group<Size, Count> apply(const Read& read, const With& with) const {
    float values[Count];
    decode_single(from, read, values);
    const auto each = [&](const auto& normalize) {
      RESTRIDE_UNROLL
      for (int i = 0; i < Count; ++i) {
        values[i] = normalize(values[i], with(i));
      }
    };
    if (division == Division::quick) {
      each([](float value, const Channel& channel) { return normalize_quickly<false>(value, channel); });
    } else if (division == Division::guarded) {
      each([](float value, const Channel& channel) { return normalize_quickly<true>(value, channel); });
    } else {
      each([](float value, const Channel& channel) { return element::normalize(value, channel.with); });
    }
    return encode<Size>(to, values);
  }

  Number from;
  Number to;
  Division division = Division::full;
  std::uint32_t channel_count;
  Channel channels[max_channels];
};

/// Normalises in float64.
struct DoubleMap {
  static constexpr const char* name = "normalise in float64";
  static constexpr int max_channels = 64;

  struct alignas(16) Channel {
    element::Coefficients<double> with;
  };

  DoubleMap(const ValueMap& values, std::int64_t first, std::int64_t count);

  template <int Size, int Count, class Read, class With>
  [[nodiscard]] RESTRIDE_KERNEL_CODE Group<Size, Count> apply(const Read& read, const With& with) const {
    double values[Count];
    if (from == Number::f64) {
      decode_as<double>(read, values);
    } else if (from == Number::i32) {
      decode_as<std::int32_t>(read, values);
    } else if (from == Number::u32) {
      decode_as<std::uint32_t>(read, values);
    } else if (from == Number::i64) {
      decode_as<std::int64_t>(read, values);
    } else if (from == Number::u64) {
      decode_as<std::uint64_t>(read, values);
    } else {
      float singles[Count];
      decode_single(from, read, singles);
      decode_as<float>([&](int i, float) { return singles[i]; }, values);
    }
    RESTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) {
      values[i] = element::normalize(values[i], with(i).with);
    }
    return encode<Size>(to, values);
  }

  Number from;
  Number to;
  std::uint32_t channel_count;
  Channel channels[max_channels];
};

}  // namespace restride::cuda
