#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "support/fused_case.hpp"

namespace restride::testing {

/// A case between dense formats with the axes NCHW. If it normalises, no two channels do so alike.
inline FusedCase dense_case(const char* source, DType from, const char* destination, DType to,
                            const std::array<std::int64_t, 4>& extents, bool normalizes) {
  Transform transform{.dtype = to};
  for (std::int64_t channel = 0; normalizes && channel < extents[1]; ++channel) {
    transform.scale = 1 / 255.0;
    transform.mean.push_back(0.485 - 0.001 * static_cast<double>(channel));
    transform.std.push_back(0.229 + 0.003 * static_cast<double>(channel));
    transform.inverse = to.size() == 1;
  }
  return {Layout(Format(source), extents), from, Layout(Format(destination), extents), to, transform};
}

inline FusedCase with_flipped_channels(FusedCase test) {
  test.source = test.source.flip('C').layout;
  return test;
}

inline std::vector<std::pair<DType, DType>> usual_pairs() {
  std::vector<std::pair<DType, DType>> pairs{{DType("f32"), DType("f32")}};
  for (const char* narrow : {"u8", "i8", "f16", "bf16"}) {
    for (const char* wide : {"f16", "bf16", "f32"}) {
      if (DType(narrow).size() < DType(wide).size()) {
        pairs.emplace_back(DType(narrow), DType(wide));
        pairs.emplace_back(DType(wide), DType(narrow));
      }
    }
  }
  return pairs;
}

/// Windows of images that go from packed bytes to a wider type or to more channels, at each alignment, or back.
inline std::vector<FusedCase> pixel_cases() {
  std::vector<FusedCase> cases;
  const DType bytes("u8");
  for (const std::int64_t channels : {3, 4}) {
    const std::array<std::int64_t, 4> extents{2, channels, 29, 40};
    const auto window = [&](const char* format, std::int64_t margin, char flipped) {
      return Layout(Format(format), {2, channels, 29, 40 + margin}).slice('W', {margin}).layout.flip(flipped).layout;
    };
    for (const char* wide : {"f16", "bf16", "i16", "f32"}) {
      for (int shift = 0; shift < 4; ++shift) {
        for (const char* result : {"NCHW", "NCHW@NHWC"}) {
          FusedCase& test = cases.emplace_back(dense_case("NCHW@NHWC", bytes, result, DType(wide), extents, true));
          test.source = window("NCHW@NHWC", 3 * shift, std::string_view(result) == "NCHW" && shift == 1 ? 'C' : 'H');
          test.source_shift = shift;
        }
        FusedCase& back = cases.emplace_back(
            dense_case("NCHW", DType(wide), "NCHW@NHWC", shift < 3 ? bytes : DType("i8"), extents, true));
        back.source = shift == 0 ? back.source : window("NCHW", 8 * shift, "NCHN"[shift]);
      }
    }
    for (const char* to : {"u8", "f16", "bf16", "f32"}) {
      for (const std::int64_t lanes : {4, 8}) {
        const bool keeps = DType(to) == bytes;
        for (int shift = 0; shift < 4 && lanes > channels && (!keeps || lanes == 4); ++shift) {
          FusedCase& test =
              cases.emplace_back(dense_case("NCHW@NHWC", bytes, "NCHW@NHWC", DType(to), extents, !keeps && shift != 2));
          test.source = shift == 0 ? test.source : window("NCHW@NHWC", 3 * shift, 'H');
          test.source_shift = shift;
          test.transform.pad = {{'C', lanes}};
          test.destination = Layout(Format("NCHW@NHWC"), {2, lanes, 29, 40});
        }
      }
    }
  }
  return cases;
}

/// Cases that reach each usual pair in each kernel, with and without coefficients.
inline std::vector<FusedCase> fused_kernel_cases() {
  std::vector<FusedCase> cases = pixel_cases();
  for (const auto& [from, to] : usual_pairs()) {
    for (const bool normalizes : {false, true}) {
      if (from == to && !normalizes) {
        continue;
      }
      cases.push_back(dense_case("NCHW", from, "NCHW", to, {2, 3, 19, 40}, normalizes));
      cases.push_back(dense_case("NCHW", from, "NCHW@NHWC", to, {2, 37, 5, 21}, normalizes));
      cases.push_back(dense_case("NCHW@NHWC", from, "NCHW", to, {2, 3, 29, 41}, normalizes));
      cases.push_back(dense_case("NCHW", from, "NCHW8c", to, {2, 3, 29, 41}, normalizes));
      cases.push_back(dense_case("NCHW", from, "NCHW@NHWC", to, {2, 5, 29, 41}, normalizes));
      cases.push_back(
          with_flipped_channels(dense_case("NCHW@NHWC", from, "NCHW@NHWC", to, {2, 3, 29, 41}, normalizes)));
      for (const std::int64_t channels : {3, 4}) {
        cases.push_back(dense_case("NCHW@NHWC", from, "NCHW", to, {2, channels, 27, 40}, normalizes));
        cases.push_back(with_flipped_channels(cases.back()));
      }
    }
  }
  return cases;
}

/// Any two types between dense orders, with the source perhaps cropped and flipped, and both sides shifted by elements.
inline FusedCase random_transposed_case(std::mt19937_64& random, std::int64_t elements) {
  const auto below = [&](std::int64_t limit) { return static_cast<std::int64_t>(random() % limit); };
  std::array<std::int64_t, 4> extents{1 + below(4), 1 + below(2 << below(8)), 1 + below(2 << below(6)), 1};
  extents[3] = 1 + (elements / (extents[0] * extents[1] * extents[2]));
  const auto order = [&] {
    std::string letters = "NCHW";
    std::ranges::shuffle(letters, random);
    return "NCHW@" + letters;
  };
  const std::vector<DType> types = number_types();
  const DType from = types[below(std::ssize(types))];
  FusedCase test =
      dense_case(order().c_str(), from, order().c_str(), types[below(std::ssize(types))], extents, below(3) == 0);
  if (below(2) == 0) {
    const Layout wider(Format(order()), {extents[0], extents[1], extents[2] + 3, extents[3] + 5});
    test.source = wider.slice('H', {3}).layout.slice('W', {5}).layout.flip("NCHW"[below(4)]).layout;
  }
  test.source_shift = static_cast<int>(below(2) * below(16) * test.from.size());
  test.destination_shift = static_cast<int>(below(2) * below(16) * test.to.size());
  return test;
}

/// More channels than one launch has coefficients for.
inline std::vector<FusedCase> many_channel_cases() {
  std::vector<FusedCase> cases;
  for (const char* to : {"f16", "f64"}) {
    for (const std::int64_t channels : {64, 65, 128, 129, 701}) {
      for (const char* source : {"NCHW", "NCHW@NHWC", "NCHW6c"}) {
        for (const char* destination : {"NCHW", "NCHW@NHWC", "NCHW32c"}) {
          cases.push_back(dense_case(source, DType("u8"), destination, DType(to), {1, channels, 2, 4}, true));
          if (!cases.back().source.block()) {
            cases.push_back(with_flipped_channels(cases.back()));
          }
        }
      }
    }
  }
  return cases;
}

/// `cast_cases` again, shifted by an element and by a byte, which sends the usual pairs through both kernels.
inline std::vector<FusedCase> shifted_cast_cases() {
  std::vector<FusedCase> cases;
  const auto pairs = usual_pairs();
  for (const char* from : {"u8", "i8", "f16", "bf16", "f32"}) {
    for (FusedCase test : cast_cases(DType(from))) {
      if (std::ranges::count(pairs, std::pair(test.from, test.to)) > 0) {
        for (const bool whole : {true, false}) {
          test.source_shift = whole ? static_cast<int>(test.from.size()) : 1;
          test.destination_shift = whole ? static_cast<int>(test.to.size()) : 1;
          cases.push_back(test);
        }
      }
    }
  }
  return cases;
}

/// 256 values of 8 or 16 bits to float32, in 128 channels whose coefficients lie up to 2^`range` from 1. Some divisors
/// have every bit set, which is hardest on a reciprocal, and some channels give an exact zero.
inline FusedCase division_case(std::mt19937_64& random, int range) {
  const auto draw = [&] {
    const auto digits = static_cast<double>(random() % 8 == 0 ? 0xFFFFFF - random() % 3 : random() >> 40 | 0x800000);
    return std::ldexp(random() % 4 == 0 ? -digits : digits, static_cast<int>(random() % (2 * range)) - range - 23);
  };
  FusedCase test = dense_case("NCHW", DType(std::array{"u8", "i8", "i16", "f16"}[random() % 4]), "NCHW", DType("f32"),
                              {1, 128, 1, 256}, false);
  test.transform.inverse = random() % 4 == 0;
  const auto divisor = [&] { return range > 24 ? draw() : std::abs(draw()); };
  test.transform.scale = test.transform.inverse ? divisor() : draw();
  for (int channel = 0; channel < 128; ++channel) {
    test.transform.mean.push_back(channel % 16 == 0 ? 0 : channel % 16 == 1 ? test.transform.scale : draw());
    test.transform.std.push_back(test.transform.inverse ? draw() : divisor());
    for (int value = 0; value < 256; ++value) {
      test.contents.push_back(static_cast<std::byte>(test.from.size() == 1 ? value : random() % 2 * random()));
      if (test.from.size() == 2) {
        test.contents.push_back(static_cast<std::byte>(value));
      }
    }
  }
  return test;
}

/// Plain copies that reverse the channels of pixels.
inline std::vector<CopyCase> channel_reversal_cases() {
  std::vector<CopyCase> cases;
  for (const int size : {1, 2, 4}) {
    for (const std::int64_t channels : {2, 3, 4, 8}) {
      const Layout pixels(Format("HWC"), {37, 61, channels});
      const Layout flipped = pixels.flip('C').layout;
      cases.push_back({flipped, pixels, size});
      cases.push_back({pixels, flipped, size, 3 * size, 5 * size});
      cases.push_back({flipped.flip('H').layout, pixels, size, size});
    }
  }
  return cases;
}

}  // namespace restride::testing
