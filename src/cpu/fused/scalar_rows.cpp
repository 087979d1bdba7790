// Values pass through a wide type in short batches, so that the code grows with the types and not with their pairs.
#include <algorithm>
#include <array>
#include <cstring>

#include "cpu/fused/rows.hpp"

namespace restride::cpu {
namespace {

using element::Number;

template <class To, class From>
void cast_all(const void* source, void* destination, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    std::conditional_t<std::is_same_v<From, bool>, std::uint8_t, From> value{};
    std::memcpy(&value, static_cast<const std::byte*>(source) + i * sizeof(From), sizeof(From));
    const To result = element::cast<To>(element::same_bits<From>(value));
    std::memcpy(static_cast<std::byte*>(destination) + i * sizeof(To), &result, sizeof(To));
  }
}

template <class Wide>
auto loader(Number from) {
  return element::visit(from, []<class From>(From) { return &cast_all<Wide, From>; });
}

template <class Wide>
auto storer(Number to) {
  return element::visit(to, []<class To>(To) { return &cast_all<To, Wide>; });
}

template <class Real>
void normalize_all(Real* values, std::int64_t count, const Real* table, std::int64_t pitch, bool varies) {
  if (varies) {
    for (std::int64_t i = 0; i < count; ++i) {
      values[i] = element::normalize(values[i], {table[i], table[pitch + i], table[2 * pitch + i]});
    }
    return;
  }
  const element::Coefficients<Real> coefficients{table[0], table[pitch], table[2 * pitch]};
  for (std::int64_t i = 0; i < count; ++i) {
    values[i] = element::normalize(values[i], coefficients);
  }
}

template <class Real>
void map_through(const ValueMap& values, const Row& row) {
  constexpr std::int64_t batch = 256;
  std::array<Real, batch> wide;
  const auto load = loader<Real>(values.from());
  const auto store = storer<Real>(values.to());
  const auto* table = static_cast<const Real*>(row.coefficients);
  const bool varies = row.period > 1;
  for (std::int64_t at = 0, count = 0; at < row.count; at += count) {
    const std::int64_t slot = varies ? at % row.period : 0;
    count = std::min({batch, row.count - at, varies ? row.period - slot : batch});
    load(row.source + at * values.source_type().size(), wide.data(), count);
    if (table != nullptr) {
      normalize_all(wide.data(), count, table + slot, row.pitch, varies);
    }
    store(wide.data(), row.destination + at * values.destination_type().size(), count);
    row.report(count);
  }
}

}  // namespace

void map_scalars(const ValueMap& values, const Row& row) {
  // No float holds every 64-bit integer, so these are cast directly.
  if (row.coefficients == nullptr && values.from() == Number::i64) {
    storer<std::int64_t>(values.to())(row.source, row.destination, row.count);
  } else if (row.coefficients == nullptr && values.from() == Number::u64) {
    storer<std::uint64_t>(values.to())(row.source, row.destination, row.count);
  } else if (values.in_float32()) {
    map_through<float>(values, row);
  } else {
    map_through<double>(values, row);
  }
}

}  // namespace restride::cpu
