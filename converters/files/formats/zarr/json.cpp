#include "files/formats/zarr/json.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace restride::files::zarr {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// The JSON library takes no NaN or Infinity, so they pass through it as strings behind this prefix.
constexpr std::string_view escaped_prefix = R"("\u0000\u0001)";
constexpr std::string_view prefix{"\0\1", 2};
constexpr std::array<std::string_view, 3> special_words{"NaN", "Infinity", "-Infinity"};
constexpr std::array special_values{std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::infinity(),
                                    -std::numeric_limits<double>::infinity()};

std::string with_words_quoted(std::string_view text) {
  std::string result;
  bool in_string = false;
  int depth = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char sign = text[at];
    const auto* word = in_string ? special_words.end() : std::ranges::find_if(special_words, [&](std::string_view one) {
      return text.substr(at).starts_with(one);
    });
    if (word != special_words.end()) {
      result.append(escaped_prefix).append(*word).push_back('"');
      at += word->size();
      continue;
    }
    depth += in_string ? 0 : int{sign == '[' || sign == '{'} - int{sign == ']' || sign == '}'};
    if (depth > max_nesting) {
      throw Error(ErrorCode::bad_file, "its JSON is nested more than " + std::to_string(max_nesting) + " deep");
    }
    const std::size_t length = in_string && sign == '\\' ? 2 : 1;
    in_string = in_string != (sign == '"');
    result += text.substr(at, length);
    at += length;
  }
  return result;
}

void swap_special_numbers(Json& value, bool into_text) {
  if (value.is_structured()) {
    for (Json& item : value) {
      swap_special_numbers(item, into_text);
    }
    return;
  }
  for (std::size_t i = 0; i < special_words.size(); ++i) {
    if (into_text && value.is_number_float() &&
        (i == 0 ? std::isnan(value.get<double>()) : value.get<double>() == special_values[i])) {
      value = std::string(prefix).append(special_words[i]);
    } else if (!into_text && value.is_string() && value.get_ref<const std::string&>().starts_with(prefix) &&
               value.get_ref<const std::string&>().substr(prefix.size()) == special_words[i]) {
      value = special_values[i];
    }
  }
}

}  // namespace

Json parse_object(std::string_view text) {
  Json value;
  try {
    value = Json::parse(with_words_quoted(text));
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw Error(ErrorCode::bad_file, "it is no JSON: " + printable(cause.substr(cause.find("] ") + 2, 200)));
  }
  if (!value.is_object()) {
    throw Error(ErrorCode::bad_file, "it is no JSON object");
  }
  swap_special_numbers(value, false);
  return value;
}

std::string to_text(const Json& value, int indent) {
  Json copy = value;
  swap_special_numbers(copy, true);
  const std::string quoted = copy.dump(indent, ' ', false, Json::error_handler_t::replace);
  std::string text;
  std::string_view rest = quoted;
  for (std::size_t at = 0; (at = rest.find(escaped_prefix)) != std::string_view::npos;) {
    const std::string_view after = rest.substr(at + escaped_prefix.size());
    const std::string_view word = after.substr(0, after.find('"'));
    const bool is_number = std::ranges::count(special_words, word) > 0 && (at == 0 || rest[at - 1] != '\\');
    text.append(rest.substr(0, at)).append(is_number ? word : escaped_prefix);
    rest = after.substr(is_number ? word.size() + 1 : 0);
  }
  return text.append(rest);
}

const Json& member(const Json& object, std::string_view key) {
  static const Json nothing;
  const auto found = object.find(std::string(key));
  return found == object.end() ? nothing : *found;
}

std::string text_member(const Json& object, const std::string& key, const char* otherwise) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : otherwise;
}

Attribute attribute_from(const std::string& name, const Json& value) {
  const Json list = value.is_array() ? value : Json::array({value});
  const auto all = [&](auto test) { return std::all_of(list.begin(), list.end(), test); };
  Attribute result{.name = name, .is_scalar = !value.is_array()};
  if (!list.empty() && all([](const Json& item) { return item.is_string(); })) {
    result.values = list.get<std::vector<std::string>>();
  } else if (!list.empty() && all([](const Json& item) { return item.is_boolean(); })) {
    const auto truths = list.get<std::vector<bool>>();
    result.values = std::vector<std::int64_t>(truths.begin(), truths.end());
    result.dtype = "bool";
  } else if (!list.empty() && all([](const Json& item) {
               return item.is_number_integer() && (!item.is_number_unsigned() || item.get<std::int64_t>() >= 0);
             })) {
    result.values = list.get<std::vector<std::int64_t>>();
    result.dtype = "int64";
  } else if (!list.empty() && all([](const Json& item) { return item.is_number_unsigned(); })) {
    result.values = list.get<std::vector<std::uint64_t>>();
    result.dtype = "uint64";
  } else if (all([](const Json& item) { return item.is_number(); })) {
    result.values = list.get<std::vector<double>>();
    result.dtype = "float64";
  } else {
    result = text_attribute(name, to_text(value, -1));
  }
  return result;
}

Json to_json(const Attribute& attribute) {
  Json list = std::visit(
      []<class Values>(const Values& values) {
        if constexpr (std::is_same_v<Values, std::monostate>) {
          return Json::array();
        } else {
          return Json(values);
        }
      },
      attribute.values);
  for (Json& item : list) {
    item = attribute.dtype == "bool" ? Json(item != 0) : item;
  }
  return attribute.is_scalar && list.size() == 1 ? list.front() : list;
}

std::string to_base64(ByteView bytes) {
  std::string text;
  for (std::size_t bit = 0; bit < 8 * bytes.size(); bit += 6) {
    const unsigned pair = std::to_integer<unsigned>(bytes[bit / 8]) << 8U |
                          (bit / 8 + 1 < bytes.size() ? std::to_integer<unsigned>(bytes[bit / 8 + 1]) : 0);
    text += base64_digits[pair >> (10 - bit % 8) & 63U];
  }
  return text.append((4 - text.size() % 4) % 4, '=');
}

std::vector<std::byte> from_base64(std::string_view text) {
  std::vector<std::byte> bytes;
  std::size_t held = 0;
  unsigned bits = 0;
  for (const char digit : text.substr(0, text.find_first_not_of(base64_digits))) {
    held = held << 6U | base64_digits.find(digit);
    if (bits += 6; bits >= 8) {
      bytes.push_back(static_cast<std::byte>(held >> (bits -= 8)));
    }
  }
  return bytes;
}

}  // namespace restride::files::zarr
