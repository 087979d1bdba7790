#include "files/formats/safetensors/types.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "files/io/messages.hpp"

namespace restride::files::safetensors {
namespace {

constexpr std::array types{
    Type{"BOOL", "bool", 8},
    Type{"U8", "uint8", 8},
    Type{"I8", "int8", 8},
    Type{"U16", "uint16", 16},
    Type{"I16", "int16", 16},
    Type{"U32", "uint32", 32},
    Type{"I32", "int32", 32},
    Type{"U64", "uint64", 64},
    Type{"I64", "int64", 64},
    Type{"F16", "float16", 16},
    Type{"BF16", "bfloat16", 16},
    Type{"F32", "float32", 32},
    Type{"F64", "float64", 64},
    Type{"C64", "complex64", 64},
    Type{"F8_E5M2", "float8_e5m2", 8},
    Type{"F8_E4M3", "float8_e4m3fn", 8},
    Type{"F8_E8M0", "float8_e8m0fnu", 8},
    Type{"F8_E4M3FNUZ", "float8_e4m3fnuz", 8},
    Type{"F8_E5M2FNUZ", "float8_e5m2fnuz", 8},
    Type{"F4", "float4_e2m1fn", 4},
    Type{"F6_E2M3", "float6_e2m3fn", 6},
    Type{"F6_E3M2", "float6_e3m2fn", 6},
};

}  // namespace

const Type& type_of_code(std::string_view code) {
  const auto* type = std::ranges::find(types, code, &Type::code);
  if (type == types.end()) {
    throw Error(ErrorCode::unsupported,
                "its element type " + in_quotes(code) + " is unknown; a newer restride may know it");
  }
  return *type;
}

const Type& type_of(const ArrayInfo& array) {
  const std::string& name = array.element.name;
  const auto* type = std::ranges::find(types, name, &Type::name);
  if (type != types.end()) {
    return *type;
  }
  std::string way_out = "write .npz or .h5, which have";
  if (name == "opaque1" || name == "opaque2") {
    way_out = "name the type that these bytes hold, as in " +
              option("input_dtype", name == "opaque2" ? "bfloat16" : "float8_e4m3fn");
  }
  throw Error(ErrorCode::unsupported, "safetensors has no type for the " + printable(name) + " elements of " +
                                          (array.name.empty() ? "the array" : in_quotes(array.name)) + "; " + way_out);
}

ElementType element_type(const Type& type) {
  return type.bits < 8 ? ElementType{std::string(type.name), 0, false, ""} : element_of(DType(type.name));
}

std::int64_t stored_bytes(const Type& type, const ArrayInfo& array) {
  const auto size = [&](int unit) { return naming(array.name, [&] { return checked_bytes(unit, array.shape); }); };
  if (type.bits >= 8) {
    return size(type.bits / 8);
  }
  const std::int64_t bits = size(type.bits);
  if (bits % 8 != 0) {
    throw Error(ErrorCode::bad_file, "its tensor " + in_quotes(array.name) + ", " + std::string(type.code) + " " +
                                         shape_text(array.shape) + ", does not fill a whole number of bytes");
  }
  return bits / 8;
}

}  // namespace restride::files::safetensors
