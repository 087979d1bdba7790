#include "cuda/fused/values.hpp"

#include <algorithm>

namespace restride::cuda {
namespace {

bool is_moderate(double value) { return value == 0 || (std::abs(value) >= 0x1p-24 && std::abs(value) <= 0x1p24); }

/// Rounded to nearest in any rounding mode, since the errors that are compared are exact.
float reciprocal_of(float divisor) {
  const float guess = 1 / divisor;
  return std::ranges::min({guess, std::nextafter(guess, 0.0F), std::nextafter(guess, 2 * guess)}, {},
                          [&](float candidate) { return std::abs(1 - double{candidate} * divisor); });
}

}  // namespace

CastMap::CastMap(const ValueMap& values) : from(values.from()), to(values.to()) {
  if (from == Number::i32 || (from <= Number::u16 && to <= Number::u64)) {
    wide = Wide::integer;
  } else if (from == Number::f64) {
    wide = Wide::twice;
  } else if (from == Number::u32 || from == Number::i64) {
    wide = Wide::signed64;
  } else if (from == Number::u64) {
    wide = Wide::unsigned64;
  }
}

SingleMap::SingleMap(const ValueMap& values, std::int64_t first, std::int64_t count)
    : from(values.from()), to(values.to()), channel_count(static_cast<std::uint32_t>(count)) {
  bool divides = false;
  bool is_tame = from <= Number::u16 || from == Number::f16;
  for (std::int64_t i = 0; i < count && !values.coefficients().empty(); ++i) {
    const auto& [multiplier, subtrahend, divisor] = values.coefficients()[first + i];
    channels[i].with = {static_cast<float>(multiplier), static_cast<float>(subtrahend), static_cast<float>(divisor)};
    channels[i].reciprocal = reciprocal_of(channels[i].with.divisor);
    divides = divides || divisor != 1;
    is_tame = is_tame && divisor > 0 && is_moderate(multiplier) && is_moderate(subtrahend) && is_moderate(divisor);
  }
  if (is_tame || !divides) {
    division = is_tame && from != Number::f16 ? Division::quick : Division::guarded;
  }
}

DoubleMap::DoubleMap(const ValueMap& values, std::int64_t first, std::int64_t count)
    : from(values.from()), to(values.to()), channel_count(static_cast<std::uint32_t>(count)) {
  for (std::int64_t i = 0; i < count; ++i) {
    channels[i].with = values.coefficients()[first + i];
  }
}

}  // namespace restride::cuda
