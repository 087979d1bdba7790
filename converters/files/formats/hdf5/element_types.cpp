#include "files/formats/hdf5/element_types.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "files/formats/npy/descr.hpp"

namespace restride::files::hdf5 {
namespace {

using npy::Literal;

/// h5py's tag for an opaque type that holds a NumPy type, whose code follows.
constexpr std::string_view numpy_tag = "NUMPY:";

ElementType parse(const std::string& descr) { return npy::parse_descr(npy::parse_literal(descr, npy::Encoding::utf8)); }

ElementType coded(const std::string& code) { return npy::parse_descr({.kind = Literal::Kind::string, .text = code}); }

Id float_type(std::size_t size, std::size_t exponent_bits, std::size_t mantissa_bits) {
  Id type(H5Tcopy(H5T_IEEE_F32LE));
  check(H5Tset_fields(type, (8 * size) - 1, mantissa_bits, exponent_bits, 0, mantissa_bits));
  check(H5Tset_size(type, size));
  check(H5Tset_ebias(type, (std::size_t{1} << (exponent_bits - 1)) - 1));
  return type;
}

/// Closed if NumPy has no such type here.
Id numpy_float(std::size_t size, bool big_endian) {
  Id type;
  if (size == 2) {
    type = float_type(2, 5, 10);
  } else if (size == 4 || size == 8) {
    type = Id(H5Tcopy(size == 4 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE));
  } else if (size == sizeof(long double)) {
    type = Id(H5Tcopy(H5T_NATIVE_LDOUBLE));
  } else {
    return type;
  }
  check(H5Tset_order(type, big_endian ? H5T_ORDER_BE : H5T_ORDER_LE));
  return type;
}

Id bool_type() {
  Id type(H5Tenum_create(H5T_STD_I8LE));
  for (const std::int8_t value : {0, 1}) {
    check(H5Tenum_insert(type, value == 0 ? "FALSE" : "TRUE", &value));
  }
  return type;
}

Id complex_type(hid_t part) {
  Id type(H5Tcreate(H5T_COMPOUND, 2 * H5Tget_size(part)));
  check(H5Tinsert(type, "r", 0, part));
  check(H5Tinsert(type, "i", H5Tget_size(part), part));
  return type;
}

bool same(hid_t a, hid_t b) { return check(H5Tequal(a, b)) > 0; }

bool is_padded_integer(hid_t type) {
  return H5Tget_class(type) == H5T_INTEGER && H5Tget_precision(type) != 8 * H5Tget_size(type);
}

MappedType unknown(hid_t type) { return {coded('V' + std::to_string(H5Tget_size(type))), false}; }

MappedType number(hid_t type, char kind, std::size_t size) {
  return {coded(std::string{H5Tget_order(type) == H5T_ORDER_BE ? '>' : '<', kind} + std::to_string(size))};
}

bool is_numpy_float(hid_t type) {
  const Id standard = numpy_float(H5Tget_size(type), H5Tget_order(type) == H5T_ORDER_BE);
  return standard.is_open() && same(type, standard);
}

std::string python_string(const std::string& text) {
  std::string literal = "'";
  for (const char c : text) {
    if (c == '\n' || c == '\r') {
      literal += c == '\n' ? "\\n" : "\\r";
    } else {
      literal.append(c == '\'' || c == '\\' ? "\\" : "").push_back(c);
    }
  }
  return literal + "'";
}

std::vector<std::int64_t> array_extents(hid_t type) {
  Dims dims(static_cast<std::size_t>(check(H5Tget_array_ndims(type))));
  check(H5Tget_array_dims2(type, dims.data()));
  return {dims.begin(), dims.end()};
}

MappedType part_from(hid_t type);

/// `(name, type)` or `(name, type, shape)`.
std::string field(const std::string& name, hid_t type, bool& exact) {
  const bool repeats = H5Tget_class(type) == H5T_ARRAY;
  const MappedType base = repeats ? part_from(Id(H5Tget_super(type))) : part_from(type);
  exact = exact && base.exact;
  std::string text = '(' + python_string(name) + ", " + base.element.numpy_descr;
  if (repeats) {
    text += ", " + shape_text(array_extents(type));
  }
  return text + "), ";
}

MappedType record_from(hid_t type) {
  std::vector<std::pair<std::size_t, unsigned>> members;
  for (unsigned member = 0; member < static_cast<unsigned>(check(H5Tget_nmembers(type))); ++member) {
    members.emplace_back(H5Tget_member_offset(type, member), member);
  }
  std::ranges::sort(members);
  if (members.size() == 2) {
    const Id part(H5Tget_member_type(type, 0));
    if (H5Tget_size(part) > 2 && H5Tget_class(part) == H5T_FLOAT && is_numpy_float(part) &&
        same(type, complex_type(part))) {
      return number(part, 'c', H5Tget_size(type));
    }
  }
  bool exact = true;
  std::string descr = "[";
  std::size_t end = 0;
  const auto pad_to = [&](std::size_t offset) {
    descr += offset > end ? "('', '|V" + std::to_string(offset - end) + "'), " : "";
  };
  for (const auto& [offset, member] : members) {
    const Id part(H5Tget_member_type(type, member));
    pad_to(offset);
    descr += field(take_string(H5Tget_member_name(type, member)), part, exact);
    end = offset + H5Tget_size(part);
  }
  pad_to(H5Tget_size(type));
  return {parse(descr + "]"), exact};
}

MappedType opaque_from(hid_t type) {
  const std::string tag = take_string(H5Tget_tag(type));
  if (tag.starts_with(numpy_tag)) {
    return {coded(tag.substr(numpy_tag.size()))};
  }
  return {unknown(type).element, tag.empty()};
}

MappedType mapped(hid_t type) {
  const std::size_t size = H5Tget_size(type);
  switch (H5Tget_class(type)) {
    case H5T_INTEGER:
    case H5T_BITFIELD:
      if (size > 8 || !std::has_single_bit(size) || is_padded_integer(type)) {
        return unknown(type);
      }
      return number(type, H5Tget_class(type) == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_2 ? 'i' : 'u', size);
    case H5T_FLOAT:
      if (same(type, float_type(2, 8, 7))) {
        return {element_of(DType(TypeKind::bfloat, 2))};
      }
      return is_numpy_float(type) ? number(type, 'f', size) : unknown(type);
    case H5T_STRING:
      return {coded('S' + std::to_string(size)), H5Tget_strpad(type) != H5T_STR_SPACEPAD};
    case H5T_ENUM:
      return same(type, bool_type()) ? MappedType{coded("b1")}
                                     : MappedType{part_from(Id(H5Tget_super(type))).element, false};
    case H5T_OPAQUE:
      return opaque_from(type);
    case H5T_COMPOUND:
      return record_from(type);
    case H5T_ARRAY: {
      // NumPy has such an element only as the field of a record. Outside HDF5 it is unfolded.
      bool exact = true;
      const std::string descr = '[' + field("f0", type, exact) + "]";
      return {parse(descr), exact};
    }
#if H5_VERSION_GE(2, 0, 0)
    case H5T_COMPLEX:
      return size > 4 && is_numpy_float(Id(H5Tget_super(type))) ? number(type, 'c', size) : unknown(type);
#endif
    default:
      return unknown(type);
  }
}

MappedType part_from(hid_t type) {
  try {
    const MappedType result = mapped(type);
    return std::cmp_equal(result.element.size, H5Tget_size(type)) ? result : unknown(type);
  } catch (const Error&) {
    return unknown(type);  // A tag or a field's name that NumPy would not take.
  }
}

/// Undoes the escapes of `Literal::text`, into UTF-8.
std::string unescaped(const std::string& text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') {
      result += text[i];
      continue;
    }
    const char escape = text[++i];
    const std::size_t digits = escape == 'x' ? 2 : (escape == 'u' ? 4 : (escape == 'U' ? 8 : 0));
    const unsigned long point = digits == 0 ? escape : std::stoul(text.substr(i + 1, digits), nullptr, 16);
    i += digits;
    const unsigned more = point < 0x80 ? 0 : (point < 0x800 ? 1 : (point < 0x10000 ? 2 : 3));
    result += static_cast<char>(std::array{0U, 0xc0U, 0xe0U, 0xf0U}[more] | (point >> (6 * more)));
    for (unsigned left = more; left-- > 0;) {
      result += static_cast<char>(0x80U | ((point >> (6 * left)) & 0x3fU));
    }
  }
  return result;
}

Id opaque_type(std::size_t size, const std::string& tag = {}) {
  Id type(H5Tcreate(H5T_OPAQUE, size));
  if (!tag.empty()) {
    check(H5Tset_tag(type, tag.c_str()));
  }
  return type;
}

Error no_such_type(const Literal& descr) {
  return {ErrorCode::unsupported, "HDF5 has no type for NumPy's " + descr.to_string() + "; write .npy or .npz instead"};
}

Id scalar_type(const Literal& descr, const ElementType& element) {
  const auto size = static_cast<std::size_t>(element.size);
  const std::string code = element.numpy_descr.substr(1, element.numpy_descr.size() - 2);
  switch (needs_dtype_attribute(element.name, element.size) ? 'V' : code[1]) {
    case 'b':
      return bool_type();
    case 'i':
    case 'u': {
      const std::array types{H5T_STD_U8LE, H5T_STD_U16LE, H5T_STD_U32LE, H5T_STD_U64LE};
      Id type(H5Tcopy(types[std::countr_zero(size)]));
      check(H5Tset_sign(type, code[1] == 'i' ? H5T_SGN_2 : H5T_SGN_NONE));
      check(H5Tset_order(type, element.big_endian ? H5T_ORDER_BE : H5T_ORDER_LE));
      return type;
    }
    case 'f':
    case 'c': {
      Id type = numpy_float(code[1] == 'c' ? size / 2 : size, element.big_endian);
      if (!type.is_open()) {
        throw no_such_type(descr);
      }
      return code[1] == 'c' ? complex_type(type) : std::move(type);
    }
    case 'S': {
      Id type(H5Tcopy(H5T_C_S1));
      check(H5Tset_size(type, size));
      check(H5Tset_strpad(type, H5T_STR_NULLPAD));
      return type;
    }
    case 'V':
      return opaque_type(size);
    default:
      return opaque_type(size, std::string(numpy_tag) + code);
  }
}

Id type_of(const Literal& descr) {
  const ElementType element = npy::parse_descr(descr);
  if (element.size == 0) {
    throw no_such_type(descr);
  }
  if (descr.kind == Literal::Kind::string) {
    return scalar_type(descr, element);
  }
  if (descr.kind == Literal::Kind::tuple) {
    const Literal& shape = descr.items[1];
    const auto extents = shape.kind == Literal::Kind::integer ? std::vector{shape.number} : npy::parse_shape(shape);
    const Dims dims(extents.begin(), extents.end());
    Id base = type_of(descr.items[0]);
    return dims.empty() ? std::move(base) : Id(H5Tarray_create2(base, static_cast<unsigned>(dims.size()), dims.data()));
  }
  Id type(H5Tcreate(H5T_COMPOUND, static_cast<std::size_t>(element.size)));
  std::size_t offset = 0;
  for (const Literal& entry : descr.items) {
    if (entry.items[0].kind != Literal::Kind::string) {
      throw no_such_type(entry);  // A field with a title.
    }
    const Id part = type_of(entry.items.size() == 2
                                ? entry.items[1]
                                : Literal{.kind = Literal::Kind::tuple, .items = {entry.items[1], entry.items[2]}});
    if (!entry.items[0].text.empty()) {
      check(H5Tinsert(type, unescaped(entry.items[0].text).c_str(), offset, part));
    }
    offset += H5Tget_size(part);
  }
  return type;
}

}  // namespace

MappedType element_from(hid_t type) { return part_from(memory_type(type)); }

std::shared_ptr<const Subarray> subarray_from(hid_t type) {
  std::vector<std::int64_t> shape;
  Id base = share(type);
  for (; H5Tget_class(base) == H5T_ARRAY; base = Id(H5Tget_super(base))) {
    const std::vector<std::int64_t> extents = array_extents(base);
    shape.insert(shape.end(), extents.begin(), extents.end());
  }
  return shape.empty() ? nullptr : std::make_shared<const Subarray>(Subarray{part_from(base).element, shape});
}

Id type_from(const ElementType& element) {
  return type_of(npy::parse_literal(element.numpy_descr, npy::Encoding::utf8));
}

Id memory_type(hid_t type) {
  Id copy(H5Tcopy(type));
  if (is_padded_integer(type)) {
    const std::size_t bits = 8 * H5Tget_size(type);
    check(H5Tset_offset(copy, 0));
    check(H5Tset_precision(copy, bits));
  } else if (H5Tget_class(type) == H5T_STRING && H5Tget_strpad(type) == H5T_STR_SPACEPAD &&
             !has_variable_length(type)) {
    check(H5Tset_strpad(copy, H5T_STR_NULLPAD));
  }
  return copy;
}

bool has_variable_length(hid_t type) {
  switch (H5Tget_class(type)) {
    case H5T_VLEN:
      return true;
    case H5T_STRING:
      return check(H5Tis_variable_str(type)) > 0;
    case H5T_ARRAY:
      return has_variable_length(Id(H5Tget_super(type)));
    case H5T_COMPOUND:
      for (int member = 0; member < H5Tget_nmembers(type); ++member) {
        if (has_variable_length(Id(H5Tget_member_type(type, static_cast<unsigned>(member))))) {
          return true;
        }
      }
      return false;
    default:
      return false;
  }
}

bool has_references(hid_t type) { return check(H5Tdetect_class(type, H5T_REFERENCE)) > 0; }

bool needs_dtype_attribute(std::string_view name, std::int64_t size) {
  constexpr std::array<std::string_view, 5> eights{"float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz",
                                                   "float8_e8m0fnu"};
  return size == 1 ? std::ranges::find(eights, name) != eights.end() : size == 2 && name == "bfloat16";
}

}  // namespace restride::files::hdf5
