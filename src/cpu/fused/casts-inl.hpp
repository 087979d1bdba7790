// Loads each type as floats, and stores floats as each type. vector_rows.cpp includes this once for each instruction
// set, inside its namespace. No pointer needs any alignment, except to be streamed to.

/// Memory sets the pace, so wider vectors are not used.
using Floats = hn::CappedTag<float, 8>;
using FloatVector = hn::Vec<Floats>;

constexpr Floats floats;
constexpr hn::RebindToSigned<Floats> words;
constexpr hn::Repartition<std::int16_t, Floats> shorts;
constexpr hn::Rebind<std::int16_t, Floats> half_shorts;
constexpr auto lanes = static_cast<std::int64_t>(hn::MaxLanes(floats));

// Elsewhere, Highway's own float16 casts either do not round to even or differ between its releases.
#undef RESTRIDE_NATIVE_FLOAT16
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !defined(HWY_DISABLE_F16C)
#define RESTRIDE_NATIVE_FLOAT16 1
#else
#define RESTRIDE_NATIVE_FLOAT16 0
#endif

template <class D>
HWY_INLINE hn::Vec<D> load_lanes(D d, const std::byte* from) {
  return hn::BitCast(d, hn::LoadU(hn::Repartition<std::uint8_t, D>(), reinterpret_cast<const std::uint8_t*>(from)));
}

template <class V>
HWY_INLINE void store_lanes(V vector, std::byte* to, bool streams) {
  const hn::Repartition<std::uint64_t, hn::DFromV<V>> longs;
  const hn::Repartition<std::uint8_t, hn::DFromV<V>> bytes;
  if constexpr (hn::MaxLanes(bytes) >= 16) {
    if (streams) {
      hn::Stream(hn::BitCast(longs, vector), longs, reinterpret_cast<std::uint64_t*>(to));
      return;
    }
  }
  hn::StoreU(hn::BitCast(bytes, vector), bytes, reinterpret_cast<std::uint8_t*>(to));
}

HWY_INLINE hn::Vec<decltype(words)> word(std::int32_t value) { return hn::Set(words, value); }

HWY_INLINE FloatVector load(float /*type*/, const std::byte* from) { return load_lanes(floats, from); }

template <std::integral Small>
HWY_INLINE FloatVector load(Small /*type*/, const std::byte* from) {
  return hn::ConvertTo(floats, hn::PromoteTo(words, load_lanes(hn::Rebind<Small, Floats>(), from)));
}

HWY_INLINE FloatVector load(element::BFloat16 /*type*/, const std::byte* from) {
  return hn::BitCast(floats, hn::ShiftLeft<16>(hn::PromoteTo(words, load_lanes(half_shorts, from))));
}

HWY_INLINE FloatVector load(element::Float16 /*type*/, const std::byte* from) {
#if RESTRIDE_NATIVE_FLOAT16
  return hn::PromoteTo(floats, load_lanes(hn::Rebind<hwy::float16_t, Floats>(), from));
#else
  const auto bits = hn::PromoteTo(words, load_lanes(half_shorts, from));
  const auto magnitude = hn::And(bits, word(0x7FFF));
  const auto rebias = hn::IfThenElse(hn::Gt(magnitude, word(0x7BFF)), word(0x70000000), word(0x38000000));
  const auto subnormal = hn::BitCast(words, hn::Mul(hn::ConvertTo(floats, magnitude), hn::Set(floats, 0x1p-24F)));
  const auto value =
      hn::IfThenElse(hn::Lt(magnitude, word(0x400)), subnormal, hn::Add(hn::ShiftLeft<13>(magnitude), rebias));
  return hn::BitCast(floats, hn::Or(value, hn::And(bits, word(INT32_MIN))));
#endif
}

template <bool MayBeNan>
HWY_INLINE FloatVector replace_nan(FloatVector vector, std::int32_t bits) {
  return MayBeNan ? hn::IfThenElse(hn::Eq(vector, vector), vector, hn::BitCast(floats, word(bits))) : vector;
}

/// `pairs` holds, in each word, a 16-bit lane of a first vector and then one of a second. Returns the first vector's
/// lanes and then the second's, cut to `Bytes` each.
template <int Bytes>
HWY_INLINE hn::Vec<decltype(words)> unzip(hn::Vec<decltype(shorts)> pairs) {
  alignas(16) static constexpr std::array<std::array<std::uint8_t, 16>, 2> in_blocks{
      {{0, 4, 8, 12, 2, 6, 10, 14}, {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15}}};
  static constexpr std::array<std::array<std::int32_t, 8>, 2> across{{{0, 4, 1, 5}, {0, 1, 4, 5, 2, 3, 6, 7}}};
  const hn::Repartition<std::uint8_t, Floats> bytes;
  const auto blocks = hn::BitCast(
      words, hn::TableLookupBytes(hn::BitCast(bytes, pairs), hn::LoadDup128(bytes, in_blocks[Bytes - 1].data())));
  if constexpr (lanes == 4) {
    return blocks;
  }
  return hn::TableLookupLanes(blocks, hn::SetTableIndices(words, across[Bytes - 1].data()));
}

template <bool MayBeNan>
HWY_INLINE void store(float /*type*/, FloatVector low, FloatVector high, std::byte* to, bool streams) {
  store_lanes(replace_nan<MayBeNan>(low, element::nan32), to, streams);
  store_lanes(replace_nan<MayBeNan>(high, element::nan32), to + lanes * sizeof(float), streams);
}

template <bool MayBeNan, std::integral Small>
HWY_INLINE void store(Small /*type*/, FloatVector low, FloatVector high, std::byte* to, bool streams) {
  // Adding 1.5 * 2^23 rounds to even, and leaves the integer in the low bits.
  const auto whole = [](FloatVector vector) HWY_ATTR {
    using Limits = std::numeric_limits<Small>;
    vector = Limits::is_signed ? hn::Max(replace_nan<MayBeNan>(vector, 0), hn::Set(floats, Limits::min()))
                               : hn::IfThenElseZero(hn::Gt(vector, hn::Zero(floats)), vector);
    vector = hn::Min(vector, hn::Set(floats, Limits::max()));
    return hn::BitCast(words, hn::Add(vector, hn::Set(floats, 0x1.8p23F)));
  };
  const auto pairs = hn::OddEven(hn::BitCast(shorts, hn::ShiftLeft<16>(whole(high))), hn::BitCast(shorts, whole(low)));
  if constexpr (sizeof(Small) == 1) {
    store_lanes(hn::LowerHalf(unzip<1>(pairs)), to, false);
  } else {
    store_lanes(unzip<2>(pairs), to, streams);
  }
}

/// `NearestInt` saturates.
template <bool MayBeNan>
HWY_INLINE void store(std::int32_t /*type*/, FloatVector low, FloatVector high, std::byte* to, bool streams) {
  store_lanes(hn::NearestInt(replace_nan<MayBeNan>(low, 0)), to, streams);
  store_lanes(hn::NearestInt(replace_nan<MayBeNan>(high, 0)), to + lanes * sizeof(float), streams);
}

template <bool MayBeNan>
HWY_INLINE void store(element::BFloat16 /*type*/, FloatVector low, FloatVector high, std::byte* to, bool streams) {
  const auto rounded = [](FloatVector vector) HWY_ATTR {
    const auto bits = hn::BitCast(words, replace_nan<MayBeNan>(vector, element::nan16 << 16));
    return hn::Add(hn::Add(bits, word(0x7FFF)), hn::And(hn::ShiftRight<16>(bits), word(1)));
  };
  const auto pairs =
      hn::OddEven(hn::BitCast(shorts, rounded(high)), hn::BitCast(shorts, hn::ShiftRight<16>(rounded(low))));
  store_lanes(unzip<2>(pairs), to, streams);
}

template <bool MayBeNan>
HWY_INLINE void store(element::Float16 /*type*/, FloatVector low, FloatVector high, std::byte* to, bool streams) {
  const auto rounded = [](FloatVector vector) HWY_ATTR {
#if RESTRIDE_NATIVE_FLOAT16
    const hn::Rebind<hwy::float16_t, Floats> halves;
    return hn::BitCast(half_shorts, hn::DemoteTo(halves, replace_nan<MayBeNan>(vector, element::nan32)));
#else
    const auto magnitude = hn::BitCast(words, hn::Abs(vector));
    const auto odd = hn::And(hn::ShiftRight<13>(magnitude), word(1));
    const auto normal =
        hn::Min(hn::ShiftRight<13>(hn::Add(hn::Add(magnitude, word(0xFFF - 0x38000000)), odd)), word(0x7C00));
    const auto subnormal =
        hn::Sub(hn::BitCast(words, hn::Add(hn::Abs(vector), hn::Set(floats, 0.5F))), word(0x3F000000));
    const auto sign = hn::And(hn::ShiftRight<16>(hn::BitCast(words, vector)), word(-0x8000));
    const auto value = hn::Or(hn::IfThenElse(hn::Lt(magnitude, word(0x38800000)), subnormal, normal), sign);
    return hn::DemoteTo(half_shorts, hn::IfThenElse(hn::Gt(magnitude, word(0x7F800000)), word(element::nan16), value));
#endif
  };
  store_lanes(hn::Combine(shorts, rounded(high), rounded(low)), to, streams);
}
