#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "restride/export.hpp"

namespace restride {

/// The values are stable: new kinds are only appended.
enum class TypeKind {
  opaque,  ///< Bytes that are moved and never interpreted.
  boolean,
  signed_integer,
  unsigned_integer,
  floating,  ///< IEEE 754 binary16, binary32 or binary64.
  bfloat,
  complex,
  float8_e4m3fn,
  float8_e5m2,
  float8_e4m3fnuz,
  float8_e5m2fnuz,
  float8_e8m0fnu,
};

/// An element type, in the machine's byte order: `bool`, `int8` to `uint64`, `float16`, `bfloat16`, `float32`,
/// `float64`, the five `float8_*` kinds, `complex64`, `complex128`, or `opaqueN` for any N bytes.
class RESTRIDE_API DType {
 public:
  /// Throws if no type of this kind has `size` bytes. Opaque elements have any size from 1 up.
  DType(TypeKind kind, std::int64_t size);
  /// Parses NumPy's names (`bool`, `uint8`, `float16`, `bfloat16`, `float8_e4m3fn`, `complex64`, ...), short forms
  /// such as `u8`, `f32` and `bf16`, which count bits, and `opaque12`, which counts bytes.
  explicit DType(std::string_view name);

  [[nodiscard]] static DType opaque(std::int64_t size) { return {TypeKind::opaque, size}; }

  [[nodiscard]] TypeKind kind() const noexcept { return kind_; }
  /// Bytes per element.
  [[nodiscard]] std::int64_t size() const noexcept { return size_; }
  /// A name that the constructor parses back.
  [[nodiscard]] std::string to_string() const;

  friend bool operator==(const DType&, const DType&) = default;

 private:
  TypeKind kind_;
  std::int64_t size_;
};

/// The element type of `T`. Any type that C++ itself does not know as a number, such as `__half`, is opaque.
template <class T>
[[nodiscard]] DType dtype_of() {
  using U = std::remove_cv_t<T>;
  constexpr auto size = static_cast<std::int64_t>(sizeof(U));
  if constexpr (std::is_same_v<U, bool>) {
    return {TypeKind::boolean, size};
  } else if constexpr (std::is_integral_v<U> && size <= 8) {
    return {std::is_signed_v<U> ? TypeKind::signed_integer : TypeKind::unsigned_integer, size};
  } else if constexpr (std::is_same_v<U, float> || std::is_same_v<U, double>) {
    return {TypeKind::floating, size};
  } else if constexpr (std::is_same_v<U, std::complex<float>> || std::is_same_v<U, std::complex<double>>) {
    return {TypeKind::complex, size};
  } else {
    static_assert(std::is_trivially_copyable_v<U>, "elements are moved as bytes");
    return DType::opaque(size);
  }
}

}  // namespace restride
