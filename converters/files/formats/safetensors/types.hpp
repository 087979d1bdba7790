#pragma once

#include <cstdint>
#include <string_view>

#include "files/model/array_info.hpp"

namespace restride::files::safetensors {

struct Type {
  std::string_view code;  ///< As a header spells it.
  std::string_view name;  ///< `ElementType::name`.
  int bits;
};

/// Throws `unsupported` if there is no such type.
[[nodiscard]] const Type& type_of_code(std::string_view code);
/// Throws `unsupported`, with the way out, if safetensors has no type for the elements of `array`.
[[nodiscard]] const Type& type_of(const ArrayInfo& array);

/// Little-endian. A sub-byte type has the size 0.
[[nodiscard]] ElementType element_type(const Type& type);
/// Throws unless `array`, of elements of `type`, fills a whole number of bytes that fits in 64 bits.
[[nodiscard]] std::int64_t stored_bytes(const Type& type, const ArrayInfo& array);

}  // namespace restride::files::safetensors
