// Element types and fill values.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "files/formats/npy/descr.hpp"
#include "files/formats/zarr/array_metadata.hpp"

namespace restride::files::zarr {
namespace {

using Bytes = std::vector<std::byte>;
using npy::Literal;

/// A fill value is held whole, and so are a few chunks of such elements.
constexpr std::int64_t max_element_bytes = std::int64_t{1} << 24;

Error no_type(const Json& type) {
  return {ErrorCode::unsupported,
          "has the type " + printable(to_text(type, -1).substr(0, 200)) + ", which restride lacks"};
}

/// NumPy's description of a type of either version.
Literal descr_of(const Json& type, int version) {
  const auto text = [&](const std::string& value) {
    if (std::ranges::any_of(value, [](char c) { return c < ' ' || c > '~' || c == '\'' || c == '\\'; })) {
      throw no_type(type);
    }
    return Literal{.kind = Literal::Kind::string, .text = value};
  };
  const std::string name = type.is_string() ? type.get<std::string>() : text_member(type, "name");
  const Json& settings = member(type, "configuration");
  const Json& length = member(settings, "length_bytes");
  if (const Json& fields = version == 2 ? type : member(settings, "fields"); fields.is_array()) {
    Literal list{.kind = Literal::Kind::list};
    for (const Json& field : fields) {
      const bool is_pair = field.is_array() && field.size() == 2;
      const Json& label = is_pair ? field[0] : member(field, "name");
      if (!label.is_string()) {
        throw no_type(type);
      }
      list.items.push_back(
          {.kind = Literal::Kind::tuple,
           .items = {text(label), descr_of(is_pair ? field[1] : member(field, "data_type"), version)}});
    }
    return list;
  }
  if (length.is_number_unsigned() &&
      (name == "fixed_length_utf32" || name == "null_terminated_bytes" || name == "raw_bytes")) {
    const auto bytes = length.get<std::uint64_t>();
    return text(std::string(name.starts_with('f')   ? "<U"
                            : name.starts_with('n') ? "S"
                                                    : "V")
                    .append(std::to_string(name.starts_with('f') ? bytes / 4 : bytes)));
  }
  if (name.starts_with("numpy.")) {
    const Json& factor = member(settings, "scale_factor");
    const std::string unit = text_member(settings, "unit", "generic");
    return text(name.substr(6) +
                (unit == "generic" ? "" : "[" + (factor.is_null() || factor == 1 ? "" : factor.dump()) + unit + "]"));
  }
  if (std::int64_t bits = 0; version == 3 && name.starts_with('r') &&
                             std::from_chars(name.data() + 1, name.data() + name.size(), bits).ec == std::errc{}) {
    return text("V" + std::to_string(bits / 8));
  }
  return text(name);
}

bool is_time(const ElementType& element) {
  return element.name.starts_with("datetime64") || element.name.starts_with("timedelta64");
}

bool is_complex(const ElementType& element) { return element.name == "complex64" || element.name == "complex128"; }

Error bad_fill(const Json& value, const ElementType& element) {
  return {ErrorCode::bad_file,
          "its fill value " + printable(to_text(value, -1).substr(0, 80)) + " is no " + printable(element.name)};
}

}  // namespace

ElementType type_from_json(const Json& type, int version) {
  ElementType element;
  try {
    element = npy::parse_descr(descr_of(type, version));
  } catch (const Error&) {
    throw no_type(type);
  }
  if (element.size == 0 || element.size > max_element_bytes) {
    throw no_type(type);
  }
  return element;
}

Json type_to_json(const ElementType& element, int version) {
  const std::string& name = element.name;
  const auto refusal = [&] {
    return Error(ErrorCode::unsupported,
                 "Zarr has no type for " + printable(name + " " + element.numpy_descr) + "; write .npz or .h5 instead");
  };
  const auto extension = [](const std::string& type, Json settings) {
    return Json{{"name", type}, {"configuration", std::move(settings)}};
  };
  const Literal descr = npy::parse_literal(element.numpy_descr, npy::Encoding::utf8);
  if (element.size == 0 || element.size > max_element_bytes || descr.kind == Literal::Kind::tuple) {
    throw refusal();
  }
  if (descr.kind == Literal::Kind::list) {
    Json fields = Json::array();
    for (const Literal& field : descr.items) {
      const std::string& label = field.items[0].text;
      const ElementType type = npy::parse_descr(field.items[1]);
      if (field.items.size() != 2 || label.empty() || label.find('\\') != std::string::npos || type.big_endian) {
        throw refusal();
      }
      fields.push_back(Json::array({label, type_to_json(type, version)}));
    }
    return version == 2 ? fields : extension("structured", {{"fields", fields}});
  }
  if (name == "bfloat16" || name.starts_with("float8_") ||
      (version == 3 && (number_type(element) || is_complex(element)))) {
    return name;
  }
  if ((name.starts_with("float") || name.starts_with("complex")) && !number_type(element) && !is_complex(element)) {
    throw refusal();
  }
  if (version == 2) {
    return descr.text;
  }
  if (is_time(element)) {
    const std::size_t bracket = std::min(name.find('['), name.size());
    int factor = 1;
    const char* unit =
        std::from_chars(&name[std::min(bracket + 1, name.size())], name.data() + name.size(), factor).ptr;
    return extension("numpy." + name.substr(0, bracket),
                     {{"unit", *unit == '\0' ? "generic" : std::string(unit, &name.back())}, {"scale_factor", factor}});
  }
  return extension(name.starts_with("unicode")  ? "fixed_length_utf32"
                   : name.starts_with("opaque") ? "raw_bytes"
                                                : "null_terminated_bytes",
                   {{"length_bytes", element.size}});
}

Bytes fill_from_json(const Json& value, const ElementType& element) {
  Bytes fill(static_cast<std::size_t>(element.size));
  const std::string text = value.is_string() ? value.get<std::string>() : "";
  const std::optional<DType> type = is_time(element) ? dtype_of<std::int64_t>() : number_type(element);
  if (is_complex(element) && value.is_array() && value.size() == 2) {
    const ElementType part = element_of(DType(TypeKind::floating, element.size / 2));
    std::ranges::copy(fill_from_json(value[1], part),
                      std::ranges::copy(fill_from_json(value[0], part), fill.begin()).out);
  } else if (std::uint64_t bits = 0;
             text.starts_with("0x") && element.name.find("float") != std::string::npos &&
             std::from_chars(text.data() + 2, text.data() + text.size(), bits, 16).ec == std::errc{}) {
    std::memcpy(fill.data(), &bits, std::min(fill.size(), sizeof bits));
  } else if (type && (value.is_number() || value.is_boolean())) {
    fill = elements_of(attribute_from("", value), *type);
  } else if (type && (text == "NaN" || text == "Infinity" || text == "-Infinity" || text == "NaT")) {
    fill = elements_of(number_attribute("", {text == "NaN" ? NAN : text == "Infinity" ? INFINITY : -INFINITY}), *type);
  } else if (value.is_string() && element.name.starts_with("unicode")) {
    const std::u32string points = to_utf32(text);
    std::memcpy(fill.data(), points.data(), std::min(fill.size(), 4 * points.size()));
  } else if (value.is_string() && !type && !is_complex(element) && !element.name.starts_with("float")) {
    fill = from_base64(text);
    fill.resize(static_cast<std::size_t>(element.size));
  } else if (value.is_array() && element.name.starts_with("opaque") && value.size() == fill.size()) {
    fill = elements_of(attribute_from("", value), dtype_of<std::uint8_t>());
  } else if (value.is_object() && element.name == "record") {
    fill.clear();
    for (const Literal& field : npy::parse_literal(element.numpy_descr, npy::Encoding::utf8).items) {
      std::ranges::copy(fill_from_json(member(value, field.items[0].text), npy::parse_descr(field.items[1])),
                        std::back_inserter(fill));
    }
  } else if (value != 0) {
    throw bad_fill(value, element);
  }
  if (std::ssize(fill) != element.size) {
    throw bad_fill(value, element);
  }
  return fill;
}

Json fill_to_json(Bytes fill, const ElementType& element, int version) {
  fill.resize(static_cast<std::size_t>(element.size));
  if (is_complex(element)) {
    const ElementType part = element_of(DType(TypeKind::floating, element.size / 2));
    const auto middle = fill.begin() + part.size;
    return Json::array(
        {fill_to_json({fill.begin(), middle}, part, version), fill_to_json({middle, fill.end()}, part, version)});
  }
  if (element.name.starts_with("float8_")) {
    return version == 2 ? Json(0)
                        : Json(std::string{'0', 'x', "0123456789abcdef"[std::to_integer<int>(fill[0]) / 16],
                                           "0123456789abcdef"[std::to_integer<int>(fill[0]) % 16]});
  }
  if (const std::optional<DType> type = is_time(element) ? dtype_of<std::int64_t>() : number_type(element)) {
    const Json value = to_json(attribute_of("", fill, *type));
    const double number = value.is_number_float() ? value.get<double>() : 0;
    return std::isfinite(number) ? value : Json(to_text(value));
  }
  if (element.name.starts_with("unicode")) {
    return text_of(fill, element);
  }
  while (element.name.starts_with("bytes") && !fill.empty() && fill.back() == std::byte{}) {
    fill.pop_back();
  }
  return to_base64(fill);
}

}  // namespace restride::files::zarr
