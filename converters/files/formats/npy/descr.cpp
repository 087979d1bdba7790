#include "files/formats/npy/descr.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <string>
#include <string_view>

#include "restride/error.hpp"

namespace restride::files::npy {
namespace {

using Kind = Literal::Kind;

struct Number {
  std::string_view name;
  std::string_view code;   ///< As it is written; empty for the types of ml_dtypes, which go by their name.
  std::string_view alias;  ///< NumPy's one-letter code, where that means the same on every platform.
  std::int64_t size;
};

constexpr std::array numbers{
    Number{"bool", "b1", "?", 1},         Number{"int8", "i1", "b", 1},         Number{"uint8", "u1", "B", 1},
    Number{"int16", "i2", "h", 2},        Number{"uint16", "u2", "H", 2},       Number{"int32", "i4", "i", 4},
    Number{"uint32", "u4", "I", 4},       Number{"int64", "i8", "q", 8},        Number{"uint64", "u8", "Q", 8},
    Number{"float16", "f2", "e", 2},      Number{"float32", "f4", "f", 4},      Number{"float64", "f8", "d", 8},
    Number{"float96", "f12", "", 12},     Number{"float128", "f16", "", 16},    Number{"complex64", "c8", "F", 8},
    Number{"complex128", "c16", "D", 16}, Number{"complex192", "c24", "", 24},  Number{"complex256", "c32", "", 32},
    Number{"bfloat16", "", "", 2},        Number{"float8_e4m3fn", "", "", 1},   Number{"float8_e5m2", "", "", 1},
    Number{"float8_e4m3fnuz", "", "", 1}, Number{"float8_e5m2fnuz", "", "", 1}, Number{"float8_e8m0fnu", "", "", 1},
};

struct Time {
  std::string_view name;
  std::string_view code;
};

constexpr std::array times{Time{"datetime64", "M8"}, Time{"timedelta64", "m8"}};

Error malformed(const Literal& descr) {
  return {ErrorCode::bad_file, "its header's descr is malformed at " + descr.to_string()};
}

/// `order` is `<`, `>`, or `|` for a type that has no byte order.
ElementType element(std::string_view name, std::int64_t size, char order, std::string_view code) {
  return {std::string(name), size, order == '>', std::string{'\'', order}.append(code).append("'")};
}

/// Removes the byte order from the front of `code`. Both `=` and `|` mean the machine's own, as does none.
char take_order(std::string_view& code) {
  const bool big = code.starts_with('>') || (!code.starts_with('<') && std::endian::native == std::endian::big);
  if (code.find_first_of("<>=|") == 0) {
    code.remove_prefix(1);
  }
  return big ? '>' : '<';
}

/// The number after the letter in `U12`, or -1.
std::int64_t length_of(std::string_view code) {
  std::int64_t length = -1;
  const char* end = code.data() + code.size();
  return code.size() > 1 && std::from_chars(code.data() + 1, end, length).ptr == end ? length : -1;
}

ElementType scalar(const std::string& text) {
  std::string_view code = text;
  const char order = take_order(code);
  if (code.starts_with('O') || code.starts_with("object")) {
    throw Error(ErrorCode::unsupported,
                "it holds an object array, which is a Python pickle, and restride never unpickles; if you trust it, "
                "load it in Python and save it with a numeric dtype");
  }
  for (const Number& number : numbers) {
    if (number.code.empty() && text == number.name) {
      return {text, number.size, false, '\'' + text + '\''};
    }
    if (!number.code.empty() && !code.empty() && (code == number.name || code == number.code || code == number.alias)) {
      return element(number.name, number.size, number.size == 1 ? '|' : order, number.code);
    }
  }
  if (code == "f1") {
    // ml_dtypes saves float8_e5m2 so, and NumPy cannot load that.
    return element("float8_e5m2", 1, '|', "V1");
  }
  for (const Time& time : times) {
    const std::string_view base = code.substr(0, code.find('['));
    const std::string unit(code.substr(base.size()));
    if ((base == time.name || base == time.code) && (unit.empty() || unit.ends_with(']'))) {
      return element(std::string(time.name) + unit, 8, order, std::string(time.code) + unit);
    }
  }
  if (const std::int64_t length = length_of(code); length >= 0) {
    const std::string digits = std::to_string(length);
    switch (code.front()) {
      case 'U':
        return element("unicode" + digits, checked_bytes(4, std::array{length}), order, 'U' + digits);
      case 'S':
      case 'a':
        return element("bytes" + digits, length, '|', 'S' + digits);
      case 'V':
        return element("opaque" + digits, length, '|', 'V' + digits);
      default:
        break;
    }
  }
  throw Error(ErrorCode::unsupported,
              "its element type '" + text + "' is unknown; save it with an explicit NumPy type such as '<f4'");
}

/// `descr` repeated in `shape`, which may be a bare integer. Its `numpy_descr` is the two, without brackets.
ElementType subarray(const Literal& descr, const Literal& shape) {
  const ElementType base = parse_descr(descr);
  const auto extents =
      parse_shape(shape.kind == Kind::integer ? Literal{.kind = Kind::tuple, .items = {shape}} : shape);
  return {"subarray", checked_bytes(base.size, extents), false, base.numpy_descr + ", " + shape.to_string()};
}

/// Each field is `(name, type)` or `(name, type, shape)`. Padding is listed as fields without names.
ElementType record(const Literal& fields) {
  ElementType result{.name = "record", .numpy_descr = "["};
  for (const Literal& field : fields.items) {
    if (field.kind == Kind::dict || field.items.size() < 2 || field.items.size() > 3) {
      throw malformed(field);
    }
    const ElementType type =
        field.items.size() == 2 ? parse_descr(field.items[1]) : subarray(field.items[1], field.items[2]);
    if (__builtin_add_overflow(result.size, type.size, &result.size)) {
      throw Error(ErrorCode::overflow, "the size of its record type does not fit in 64 bits");
    }
    result.numpy_descr += &field == fields.items.data() ? "(" : ", (";
    result.numpy_descr += field.items[0].to_string() + ", " + type.numpy_descr + ")";
  }
  result.numpy_descr += "]";
  return result;
}

}  // namespace

ElementType parse_descr(const Literal& descr) {
  if (descr.kind == Kind::string) {
    return scalar(descr.text);
  }
  if (descr.kind == Kind::list) {
    return record(descr);
  }
  if (descr.kind == Kind::tuple && descr.items.size() == 2) {
    ElementType type = subarray(descr.items[0], descr.items[1]);
    type.numpy_descr = '(' + type.numpy_descr + ')';
    return type;
  }
  throw malformed(descr);
}

std::vector<std::int64_t> parse_shape(const Literal& shape) {
  const auto is_extent = [](const Literal& item) { return item.kind == Kind::integer && item.number >= 0; };
  if (shape.kind != Kind::tuple || !std::ranges::all_of(shape.items, is_extent)) {
    throw Error(ErrorCode::bad_file, "its header's shape is " + shape.to_string() +
                                         ", and must be a tuple of integers from 0 up, such as (6,) or (2, 3)");
  }
  std::vector<std::int64_t> extents(shape.items.size());
  std::ranges::transform(shape.items, extents.begin(), &Literal::number);
  return extents;
}

}  // namespace restride::files::npy
