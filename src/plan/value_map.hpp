#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/element.hpp"
#include "restride/layout.hpp"
#include "restride/transform.hpp"

namespace restride {

/// Empty for a type that has no arithmetic here.
std::optional<element::Number> number_of(DType type);

/// The bits of `fill` as an element of `type`. Throws if an integer type does not hold it, or if that is no number
/// type.
std::uint64_t fill_bits(double fill, DType type);

/// What a fused copy does to each value: nothing, `element::cast`, or `element::normalize` between two casts.
class ValueMap {
 public:
  /// Throws for types that cannot be cast, and for a scale, mean or std that is invalid or does not fit `source`.
  ValueMap(DType from, DType to, const Transform& transform, const Layout& source);

  [[nodiscard]] DType source_type() const noexcept { return source_type_; }
  [[nodiscard]] DType destination_type() const noexcept { return destination_type_; }
  /// If so, the elements may have any type, and the rest of this class does not apply.
  [[nodiscard]] bool keeps_values() const noexcept {
    return source_type_ == destination_type_ && coefficients_.empty();
  }
  [[nodiscard]] bool keeps_bits() const noexcept { return keeps_values() && swapped_ == 1; }
  /// The size of the source's words, whose bytes are reversed before all else. 1 changes nothing.
  [[nodiscard]] std::int64_t swapped() const noexcept { return swapped_; }

  /// The bits of an element of padding.
  [[nodiscard]] std::uint64_t fill() const noexcept { return fill_; }

  [[nodiscard]] element::Number from() const noexcept { return from_; }
  [[nodiscard]] element::Number to() const noexcept { return to_; }
  /// Whether float32 holds every value of both types. If so the arithmetic is in float32, and else in float64.
  [[nodiscard]] bool in_float32() const noexcept { return in_float32_; }
  /// None for a cast alone, one if all channels agree, else one per channel. Each is exact in the arithmetic's type.
  [[nodiscard]] std::span<const element::Coefficients<double>> coefficients() const noexcept { return coefficients_; }

  [[nodiscard]] std::string to_string() const;

 private:
  void set_coefficients(const Transform& transform, const Layout& source);

  DType source_type_;
  DType destination_type_;
  std::int64_t swapped_ = 1;
  std::uint64_t fill_ = 0;
  element::Number from_{};
  element::Number to_{};
  bool in_float32_ = false;
  bool inverse_ = false;
  std::vector<element::Coefficients<double>> coefficients_;
};

}  // namespace restride
