#include "plan/value_map.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include "layout/message.hpp"

namespace restride {
namespace {

using element::Number;

bool fits_float32(DType type) { return type.size() <= 2 || type == dtype_of<float>(); }

void check_count(std::string_view name, std::span<const double> values, const Layout& source) {
  if (values.size() <= 1) {
    return;
  }
  if (!source.axes().contains('C')) {
    fail(ErrorCode::mismatch, "copy: ", name, " has ", values.size(), " values, which run along C, but ", source,
         " has no such axis; call the channel axis C, or give one value");
  }
  if (std::ssize(values) != source.extent('C')) {
    fail(ErrorCode::mismatch, "copy: ", name, " has ", values.size(), " values, but C has extent ", source.extent('C'),
         " in ", source, "; give one value per channel, or one for all");
  }
}

double pick(std::span<const double> values, std::size_t channel, double otherwise) {
  return values.empty() ? otherwise : values[values.size() == 1 ? 0 : channel];
}

std::string to_text(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

double rounded(std::string_view name, double value, bool in_float32, bool divides) {
  const double result = in_float32 ? static_cast<float>(value) : value;
  if (!std::isfinite(result) || (divides && result == 0)) {
    fail(ErrorCode::invalid_argument, "copy: ", name, " has the value ", to_text(value), ", but it must be finite",
         divides ? " and not 0" : "", " in ", in_float32 ? "float32" : "float64");
  }
  return result;
}

}  // namespace

std::optional<Number> number_of(DType type) {
  const int width = std::countr_zero(static_cast<std::uint64_t>(type.size()));
  switch (type.kind()) {
    case TypeKind::boolean:
      return Number::boolean;
    case TypeKind::signed_integer:
      return std::array{Number::i8, Number::i16, Number::i32, Number::i64}[width];
    case TypeKind::unsigned_integer:
      return std::array{Number::u8, Number::u16, Number::u32, Number::u64}[width];
    case TypeKind::floating:
      return std::array{Number::f16, Number::f32, Number::f64}[width - 1];
    case TypeKind::bfloat:
      return Number::bf16;
    default:
      return std::nullopt;
  }
}

std::uint64_t fill_bits(double fill, DType type) {
  if (std::bit_cast<std::uint64_t>(fill) == 0) {
    return 0;
  }
  const std::optional<Number> number = number_of(type);
  std::uint64_t bits = 0;
  const bool holds = number && element::visit(*number, [&]<class T>(T) {
                       const T value = element::cast<T>(fill);
                       std::memcpy(&bits, &value, sizeof value);
                       return !std::is_integral_v<T> || element::cast<double>(value) == fill;
                     });
  if (!holds) {
    fail(ErrorCode::invalid_argument, "the fill is ", to_text(fill), ", which is no value of ", type);
  }
  return bits;
}

ValueMap::ValueMap(DType from, DType to, const Transform& transform, const Layout& source)
    : source_type_(from), destination_type_(to), fill_(fill_bits(transform.fill, to)), inverse_(transform.inverse) {
  if (transform.swap_bytes) {
    if (from.kind() == TypeKind::opaque) {
      fail(ErrorCode::unsupported, "copy: ", from, " is no number, and has no byte order");
    }
    swapped_ = from.size() / (from.kind() == TypeKind::complex ? 2 : 1);
  }
  if (from == to && !transform.normalizes()) {
    return;
  }
  if (!number_of(from) || !number_of(to)) {
    fail(ErrorCode::unsupported, "copy: cannot ", transform.normalizes() ? "normalise " : "cast ", from, " to ", to,
         "; both must be among bool, the integer types, float16, bfloat16, float32 and float64");
  }
  from_ = *number_of(from);
  to_ = *number_of(to);
  in_float32_ = fits_float32(from) && fits_float32(to);
  if (transform.normalizes()) {
    set_coefficients(transform, source);
  }
}

void ValueMap::set_coefficients(const Transform& transform, const Layout& source) {
  check_count("mean", transform.mean, source);
  check_count("std", transform.std, source);
  const double scale = rounded("scale", transform.scale, in_float32_, inverse_);
  coefficients_.resize(std::max({std::size_t{1}, transform.mean.size(), transform.std.size()}));
  for (std::size_t channel = 0; channel < coefficients_.size(); ++channel) {
    const double mean = rounded("mean", pick(transform.mean, channel, 0), in_float32_, false);
    const double spread = rounded("std", pick(transform.std, channel, 1), in_float32_, !inverse_);
    // Subtracting the negative gives the same bits as adding.
    coefficients_[channel] = {inverse_ ? spread : scale, inverse_ ? -mean : mean, inverse_ ? scale : spread};
  }
  // By their bits, because the sign of a zero shows in the result.
  const auto bits = [](const auto& channel) { return std::bit_cast<std::array<std::uint64_t, 3>>(channel); };
  if (std::ranges::count(coefficients_, bits(coefficients_[0]), bits) == std::ssize(coefficients_)) {
    coefficients_.resize(1);
  }
}

std::string ValueMap::to_string() const {
  const std::string source = concat(swapped_ > 1 ? "byte-swapped " : "", source_type_);
  if (keeps_values()) {
    return concat("moves ", source);
  }
  if (coefficients_.empty()) {
    return concat("casts ", source, " to ", destination_type_);
  }
  return concat("takes ", source, " to ", destination_type_, " by ",
                inverse_ ? "(x * std + mean) / scale" : "(x * scale - mean) / std", " in ",
                in_float32_ ? "float32" : "float64", coefficients_.size() > 1 ? ", per channel" : "");
}

}  // namespace restride
