#include "support/fused_case.hpp"

#include <cmath>

#include "restride/explain.hpp"
#include "support/drawing.hpp"
#include "support/fused_reference.hpp"

namespace restride::testing {
namespace {

DType random_type(std::mt19937_64& random) {
  return one_in(random, 3) ? number_types()[random() % number_types().size()]
                           : DType(pick(random, std::array{"u8", "u8", "i8", "f16", "bf16", "f32", "f32"}));
}

std::vector<double> random_list(std::mt19937_64& random, std::int64_t channels) {
  std::vector<double> list(one_in(random, 4) ? random() % 2 : channels);
  for (double& value : list) {
    value = static_cast<double>(1 + random() % 999) / (one_in(random, 8) ? -256 : 333);
  }
  return list;
}

Layout random_layout(std::mt19937_64& random, const std::string& axes, Integers extents, bool may_repeat) {
  std::string order = axes;
  std::ranges::shuffle(order, random);
  Block block;
  if (!axes.empty() && one_in(random, 3)) {
    block = {one_in(random, 5) ? order[0] : 'C', pick(random, std::array{1, 2, 3, 4, 4, 4, 6, 8, 16, 32})};
  }
  const Layout dense(Format(axes, Order(order, block)), extents);
  const Layout storage = dense.storage();
  std::vector<std::int64_t> strides(storage.strides().begin(), storage.strides().end());
  if (one_in(random, 3)) {
    std::int64_t stride = 1;
    for (const Axes fastest_first = storage.memory_order().slowest_first().reversed();
         const char axis : fastest_first.letters()) {
      stride *= one_in(random, 10) ? 2 : 1;
      strides[storage.axes().position(axis)] = may_repeat && one_in(random, 12) ? 0
                                               : one_in(random, 3)              ? -stride
                                                                                : stride;
      stride *= std::max<std::int64_t>(storage.extent(axis), 1) + (one_in(random, 4) ? 1 : 0);
    }
  }
  Layout layout(storage.axes(), storage.extents(), strides);
  layout = block ? layout.as_blocked(block.axis, dense.extent(block.axis)) : layout;
  std::ranges::shuffle(order, random);
  return layout.view(order);
}

/// Each is written as `type`, with its two neighbours on either side.
std::vector<std::byte> edge_values(DType type) {
  std::vector<long double> magnitudes{0, HUGE_VALL, NAN, 65504, 65520};
  for (int whole = 0; whole < 260; ++whole) {
    magnitudes.push_back(whole + 0.5L);
  }
  for (int exponent = -152; exponent <= 129; ++exponent) {
    const long double base = std::ldexp(1.0L, exponent);
    magnitudes.insert(magnitudes.end(), {base, 1.5L * base, 1.25L * base, base - 0.5L, base - 1.5L});
    for (const int digits : {8, 11, 24, 53}) {
      const long double half = std::ldexp(base, -digits);
      magnitudes.insert(magnitudes.end(), {base + half, base + 3 * half, 2 * base - half});
    }
  }
  std::vector<std::byte> bytes;
  for (const long double magnitude : magnitudes) {
    for (int i = 0; i < 10; ++i) {
      std::uint64_t bits = 0;
      write_number(type, i < 5 ? magnitude : -magnitude, reinterpret_cast<std::byte*>(&bits));
      bits += i % 5 - 2;
      bytes.insert(bytes.end(), reinterpret_cast<std::byte*>(&bits), reinterpret_cast<std::byte*>(&bits) + type.size());
    }
  }
  return bytes;
}

std::vector<std::byte> every_pattern(DType type) {
  std::vector<std::byte> bytes;
  for (int bits = 0; bits < 1 << (8 * type.size()); ++bits) {
    for (int shift = 0; shift < 8 * type.size(); shift += 8) {
      bytes.push_back(static_cast<std::byte>(bits >> shift));
    }
  }
  return bytes;
}

/// Random bits are mostly huge or tiny as floats, so half of the elements become multiples of 1/8 up to 300.
void temper(DType type, std::span<std::byte> elements) {
  if (std::ranges::count(number_types(), type) == 0 || type.size() == 1) {
    return;
  }
  std::mt19937_64 random(3);
  for (std::size_t at = 0; at < elements.size(); at += type.size()) {
    if (const std::uint64_t bits = random(); bits >> 63 != 0) {
      write_number(type, (static_cast<int>(bits % 4801) - 2400) / 8.0L, &elements[at]);
    }
  }
}

}  // namespace

std::string FusedCase::to_string() const {
  // Far apart, and never used.
  const TensorView input(reinterpret_cast<void*>(std::uintptr_t{1} << 40), from, source);
  const TensorView output(reinterpret_cast<void*>(std::uintptr_t{1} << 44), to, destination);
  return "shifts " + std::to_string(source_shift) + " and " + std::to_string(destination_shift) + ", " +
         explain(input, output, transform).to_string();
}

std::vector<DType> number_types() {
  static const std::vector<DType> types{DType("i8"),  DType("u8"),  DType("i16"), DType("u16"), DType("i32"),
                                        DType("u32"), DType("i64"), DType("u64"), DType("f16"), DType("bf16"),
                                        DType("f32"), DType("f64"), DType("bool")};
  return types;
}

FusedCase random_fused_case(std::mt19937_64& random, std::int64_t max_elements) {
  const std::string axes =
      std::string("CWHND").substr(0, one_in(random, 50) ? 0 : pick(random, std::array{1, 2, 2, 3, 3, 3, 4, 4, 5}));
  Transform transform;
  std::vector<std::int64_t> extents;
  std::vector<std::int64_t> padded;
  for (const char axis : axes) {
    std::int64_t extent = one_in(random, 2) ? pick(random, std::array{1, 2, 3, 3, 3, 4, 5, 7, 8})
                                            : pick(random, std::array{15, 16, 17, 22, 32, 35, 64, 67, 130, 256, 1031});
    extent = one_in(random, 200) ? 0 : std::min(extent, max_elements);
    while (extent > 1 && std::ranges::count(extents, extent) > 0) {
      --extent;
    }
    extents.push_back(extent);
    if (one_in(random, axis == 'C' ? 4 : 12)) {
      extent += pick(random, std::array{0, 1, 1, 2, 5, 29});
      transform.pad.push_back({axis, extent});
    }
    padded.push_back(extent);
    max_elements = std::max<std::int64_t>(1, max_elements / std::max<std::int64_t>(extent, 1));
  }
  DType from = random_type(random);
  DType to = random_type(random);
  if (one_in(random, 5)) {
    from = to = one_in(random, 3) ? DType::opaque(pick(random, std::array{3, 6, 16, 40})) : from;
  } else if (!one_in(random, 3)) {
    transform.scale = pick(random, std::array{1.0, 1 / 255.0, 0.5, -3.0});
    transform.mean = random_list(random, axes.empty() ? 1 : extents[0]);
    transform.std = random_list(random, axes.empty() ? 1 : extents[0]);
    transform.inverse = one_in(random, 2);
  }
  transform.dtype = to;
  const Layout source = random_layout(random, axes, extents, true);
  FusedCase test{source, from, random_layout(random, axes, padded, false), to, transform};
  if (one_in(random, 3)) {
    const bool whole = !one_in(random, 3);
    test.source_shift = static_cast<int>(random() % 64 * (whole ? from.size() : 1) % 64);
    test.destination_shift = static_cast<int>(random() % 64 * (whole ? to.size() : 1) % 64);
  }
  return test;
}

std::vector<FusedCase> cast_cases(DType from) {
  const std::vector<std::byte> contents = from.size() <= 2 ? every_pattern(from) : edge_values(from);
  const Layout layout(Format("W"), {std::ssize(contents) / from.size()});
  std::vector<FusedCase> cases;
  for (const DType to : number_types()) {
    if (to != from) {
      cases.push_back({layout, from, layout, to, {.dtype = to}, 0, 0, contents});
    }
  }
  return cases;
}

std::vector<FusedCase> image_cases(std::int64_t pixels) {
  using Pair = std::pair<const char*, const char*>;
  const std::array types{Pair{"u8", "f32"},  Pair{"u8", "f16"},  Pair{"i8", "bf16"},  Pair{"f32", "u8"},
                         Pair{"f16", "i8"},  Pair{"f32", "f16"}, Pair{"bf16", "f32"}, Pair{"u8", "u8"},
                         Pair{"f16", "f16"}, Pair{"f32", "f32"}};
  const std::array formats{"NCHW", "NCHW@NHWC", "NCHW4c", "NCHW16c"};
  std::mt19937_64 random(4);
  std::vector<FusedCase> cases;
  for (const auto& [from, to] : types) {
    for (std::size_t pair = 0; pair < 16; ++pair) {
      // The plain pairs come in every variety of flip and pad.
      for (int variety = 0; variety < (pair / 4 < 2 && pair % 4 < 2 ? 6 : 2); ++variety) {
        const std::int64_t channels = one_in(random, 2) ? 3 : pick(random, std::array{1, 2, 4, 8, 17, 35});
        std::array<std::int64_t, 4> extents{2, channels, 5, channels > 4 ? pixels / 20 + 1 : pixels / 5 + 1};
        Layout source(Format(formats[pair / 4]), extents);
        source = variety % 2 == 1 && !source.block() ? source.flip('C').layout : source;
        Transform transform{.dtype = DType(to)};
        if (variety >= 2) {
          extents[1] = variety < 4 ? (channels + 3) / 4 * 4 : (channels + 7) / 8 * 8;
          transform.pad = {{'C', extents[1]}};
        }
        if (one_in(random, 3) == (DType(from) == DType(to))) {
          transform.scale = 1 / 255.0;
          transform.mean = random_list(random, channels);
          transform.std = random_list(random, channels);
          transform.inverse = DType(to).size() == 1;
        }
        cases.push_back({source, DType(from), Layout(Format(formats[pair % 4]), extents), DType(to), transform});
      }
    }
  }
  return cases;
}

::testing::AssertionResult check_fused(const FusedCase& test,
                                       const std::function<void(const Buffer&, const Buffer&)>& copy) {
  const Storage source(test.source, test.from.size(), test.source_shift, 0, 1);
  const std::span<std::byte> elements = source.buffer().bytes.subspan(test.source_shift);
  if (test.contents.empty()) {
    temper(test.from, elements);
  } else {
    std::ranges::copy(test.contents, elements.begin());
  }
  const Storage destination(test.destination, test.to.size(), guard_bytes + test.destination_shift, guard_bytes, 2);
  const Buffer& actual = destination.buffer();
  std::vector<std::byte> expected(actual.bytes.begin(), actual.bytes.end());
  reference_convert(test, source.buffer().data(), expected.data() + actual.first);
  copy(source.buffer(), actual);
  const auto [want, have] = std::ranges::mismatch(expected, actual.bytes);
  if (want == expected.end()) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "byte " << want - expected.begin() - actual.first << " is "
                                       << static_cast<int>(*have) << ", not " << static_cast<int>(*want) << ", with "
                                       << test.to_string();
}

}  // namespace restride::testing
