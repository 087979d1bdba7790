#include "support/fused_reference.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace restride::testing {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64 && std::endian::native == std::endian::little);

/// The fields of a binary float.
struct Fields {
  explicit Fields(DType type)
      : width(8 * static_cast<int>(type.size())),
        fraction(type.kind() == TypeKind::bfloat ? 7 : std::array{10, 23, 52}[width / 32]) {}

  int width;
  int fraction;
  int top = (1 << (width - 1 - fraction)) - 1;
  int bias = top / 2;
  std::uint64_t one = std::uint64_t{1} << fraction;
  std::uint64_t sign = std::uint64_t{1} << (width - 1);
};

bool is_integer(DType type) {
  return type.kind() == TypeKind::boolean || type.kind() == TypeKind::signed_integer ||
         type.kind() == TypeKind::unsigned_integer;
}

long double power(int exponent) {
  static const std::vector<long double> powers = [] {
    std::vector<long double> table;
    for (int i = -1200; i <= 1200; ++i) {
      table.push_back(std::ldexp(1.0L, i));
    }
    return table;
  }();
  return powers[exponent + 1200];
}

std::uint64_t float_bits(const Fields& fields, long double value) {
  if (std::isnan(value)) {
    return fields.sign - 1;
  }
  const std::uint64_t infinity = fields.one * fields.top;
  std::uint64_t magnitude = value == 0 ? 0 : infinity;
  if (value != 0 && std::abs(value) < power(fields.bias + 1)) {
    const int exponent = std::max(std::ilogb(value), 1 - fields.bias);
    const auto steps = static_cast<std::uint64_t>(std::llrint(std::abs(value) * power(fields.fraction - exponent)));
    magnitude = fields.one * (exponent + fields.bias - 1) + steps;
  }
  return magnitude | (std::signbit(value) ? fields.sign : 0);
}

/// `volatile` keeps the compiler from fusing the steps.
template <class Real>
long double normalized(long double value, const Transform& transform, std::int64_t channel) {
  const auto of = [&](const std::vector<double>& list, Real otherwise) {
    return list.empty() ? otherwise : static_cast<Real>(list.at(list.size() == 1 ? 0 : channel));
  };
  const auto scale = static_cast<Real>(transform.scale);
  const volatile Real product = static_cast<Real>(value) * (transform.inverse ? of(transform.std, 1) : scale);
  const volatile Real sum = transform.inverse ? product + of(transform.mean, 0) : product - of(transform.mean, 0);
  return sum / (transform.inverse ? scale : of(transform.std, 1));
}

void map_element(const FusedCase& test, std::int64_t channel, const std::byte* source, std::byte* destination) {
  if (test.from == test.to && !test.transform.normalizes()) {
    std::memcpy(destination, source, test.to.size());
    return;
  }
  const auto is_wide = [](DType type) { return type.size() >= (is_integer(type) ? 4 : 8); };
  long double value = read_number(test.from, source);
  if (test.transform.normalizes()) {
    value = (is_wide(test.from) || is_wide(test.to) ? normalized<double> : normalized<float>)(value, test.transform,
                                                                                              channel);
  }
  write_number(test.to, value, destination);
}

/// The offset of each stored index of one axis.
std::vector<std::int64_t> offsets_along(const Layout& layout, char axis) {
  const Layout storage = layout.storage();
  const bool blocked = layout.block().axis == axis;
  std::vector<std::int64_t> offsets;
  for (std::int64_t block = 0; block < storage.extent(axis); ++block) {
    for (std::int64_t lane = 0; lane < (blocked ? storage.extents().back() : 1); ++lane) {
      offsets.push_back(block * storage.stride(axis) + lane * storage.strides().back());
    }
  }
  return offsets;
}

}  // namespace

long double read_number(DType type, const std::byte* element) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, type.size());
  if (type.kind() == TypeKind::boolean) {
    return bits == 0 ? 0 : 1;
  }
  const int width = 8 * static_cast<int>(type.size());
  const bool negative = type.kind() != TypeKind::unsigned_integer && bits >> (width - 1) != 0;
  if (is_integer(type)) {
    return static_cast<long double>(bits) - (negative ? power(width) : 0);
  }
  const Fields fields(type);
  const auto exponent = static_cast<int>(bits % fields.sign / fields.one);
  const std::uint64_t fraction = bits % fields.one;
  long double magnitude = fraction == 0 ? HUGE_VALL : NAN;
  if (exponent != fields.top) {
    magnitude = static_cast<long double>(fraction + (exponent > 0 ? fields.one : 0)) *
                power(std::max(exponent, 1) - fields.bias - fields.fraction);
  }
  return negative ? -magnitude : magnitude;
}

void write_number(DType type, long double value, std::byte* element) {
  std::uint64_t bits = 0;
  if (type.kind() == TypeKind::boolean) {
    bits = value == 0 ? 0 : 1;
  } else if (!is_integer(type)) {
    bits = float_bits(Fields(type), value);
  } else if (!std::isnan(value)) {
    const bool has_sign = type.kind() == TypeKind::signed_integer;
    const long double limit = power(8 * static_cast<int>(type.size()) - (has_sign ? 1 : 0));
    const long double whole = std::rint(std::clamp(value, has_sign ? -limit : 0, limit - 1));
    bits = whole < 0 ? 0 - static_cast<std::uint64_t>(-whole) : static_cast<std::uint64_t>(whole);
  }
  std::memcpy(element, &bits, type.size());
}

void reference_convert(const FusedCase& test, const std::byte* source, std::byte* destination) {
  struct Axis {
    std::vector<std::int64_t> reads;
    std::vector<std::int64_t> writes;
    bool is_channel = false;
    std::size_t index = 0;
  };
  std::vector<Axis> axes;
  for (const char letter : test.destination.axes().letters()) {
    axes.push_back({offsets_along(test.source, letter), offsets_along(test.destination, letter), letter == 'C'});
    axes.back().reads.resize(test.source.extent(letter));
  }
  for (std::int64_t n = 0; n < test.destination.stored_size(); ++n) {
    std::int64_t read = 0;
    std::int64_t write = 0;
    std::int64_t channel = 0;
    bool padding = false;
    for (const Axis& axis : axes) {
      padding = padding || axis.index >= axis.reads.size();
      read += padding ? 0 : axis.reads[axis.index];
      write += axis.writes[axis.index];
      channel += axis.is_channel ? static_cast<std::int64_t>(axis.index) : 0;
    }
    if (padding) {
      std::memset(destination + write * test.to.size(), 0, test.to.size());
    } else {
      map_element(test, channel, source + read * test.from.size(), destination + write * test.to.size());
    }
    for (auto axis = axes.rbegin(); axis != axes.rend() && ++axis->index == axis->writes.size(); ++axis) {
      axis->index = 0;
    }
  }
}

}  // namespace restride::testing
