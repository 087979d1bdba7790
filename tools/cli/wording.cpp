#include "cli/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "restride/axes.hpp"
#include "restride/error.hpp"

namespace restride::cli {
namespace {

/// The parts between commas, without leading spaces.
std::vector<std::string> items_of(const std::string& text) {
  std::vector<std::string> items(1);
  for (const char sign : text) {
    if (sign == ',') {
      items.emplace_back();
    } else if (sign != ' ' || !items.back().empty()) {
      items.back() += sign;
    }
  }
  return items;
}

template <class Number>
bool parse_whole(std::string_view text, Number& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end();
}

std::string alternatives(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) {
    text.append(text.empty() ? "" : &word == &words.back() ? " or " : ", ").append(word);
  }
  return text;
}

}  // namespace

std::string size_text(std::int64_t bytes) {
  if (bytes < 1000) {
    return fmt::format("{} B", bytes);
  }
  constexpr std::array units{"kB", "MB", "GB", "TB", "PB", "EB"};
  double value = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; value >= 999.95; ++unit) {
    value /= 1000;
  }
  return fmt::format("{:.1f} {}", value, units.at(unit));
}

/// Takes `2,3,4`, and `(2, 3, 4)` or `(5,)` as Python prints them.
std::vector<std::int64_t> parse_shape(const std::string& text, std::int64_t lowest, std::string_view option) {
  std::string_view rest = text;
  if (rest.starts_with('(') && rest.ends_with(')')) {
    rest = rest.substr(1, rest.size() - 2);
  }
  std::vector<std::int64_t> shape;
  while (!rest.empty()) {
    const std::string_view item = rest.substr(0, rest.find(','));
    const char* first = item.data() + std::min(item.find_first_not_of(' '), item.size());
    const char* last = item.data() + item.size();
    std::int64_t extent = 0;
    const auto [end, error] = std::from_chars(first, last, extent);
    if (error != std::errc{} || end != last || extent < lowest) {
      throw Error(
          ErrorCode::invalid_argument,
          fmt::format("{} {}: '{}' is not an extent; list whole numbers, as in 32,3,224,224", option, text, item));
    }
    shape.push_back(extent);
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
  }
  return shape;
}

std::vector<double> parse_numbers(const std::string& flag, const std::string& text) {
  std::vector<double> numbers;
  for (const std::string& item : items_of(text)) {
    const std::size_t slash = item.find('/');
    double value = 0;
    double divisor = 1;
    if (!parse_whole(item.substr(0, slash), value) ||
        (slash != std::string::npos && !parse_whole(item.substr(slash + 1), divisor)) ||
        !std::isfinite(value / divisor)) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("{} {}: '{}' is not a finite number such as 0.5 or 1/255", flag, text, item));
    }
    numbers.push_back(value / divisor);
  }
  return numbers;
}

std::vector<Pad> parse_pads(const std::string& text) {
  std::vector<Pad> pads;
  for (const std::string& item : items_of(text)) {
    std::int64_t extent = 0;
    if (item.size() < 3 || item[1] != '=' || !parse_whole(item.substr(2), extent)) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("--pad {}: give an axis and its new extent, as in C=8", text));
    }
    pads.push_back({item[0], extent});
  }
  return pads;
}

files::AxisExtents parse_extents(const std::string& flag, const std::string& text) {
  files::AxisExtents extents;
  for (const std::string& item : items_of(text)) {
    const std::size_t equals = item.rfind('=');
    auto& [name, extent] = extents.emplace_back(item.substr(0, equals == std::string::npos ? 0 : equals), 0);
    if (!parse_whole(item.substr(equals + 1), extent)) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("{} {}: '{}' is no dimension with an extent, as in time=-1,lat=32", flag, text, item));
    }
  }
  return extents;
}

std::string storage_text(const files::ArrayHeader& array) {
  std::string text = array.chunks.empty() ? "" : "chunks " + files::shape_text(array.chunks);
  text += array.shards.empty() ? "" : ", shards " + files::shape_text(array.shards);
  for (const std::string& codec : array.codecs) {
    text.append(text.empty() ? "" : ", ").append(files::printable(codec));
  }
  return text;
}

std::string as_lines(std::string text) {
  text.erase(text.find_last_not_of('\n') + 1);
  return text + '\n';
}

void print_message(const std::string& text) {
  // Keeps the order when both streams go to one file.
  static_cast<void>(std::fflush(stdout));
  static_cast<void>(std::fputs(as_lines(text).c_str(), stderr));
}

void note_column_major_users(std::string_view target) {
  if (!std::ranges::all_of(target, [](unsigned char c) { return std::isalpha(c) != 0; })) {
    return;
  }
  const Axes axes(target);
  if (axes.letters().starts_with("WH") && axes.contains('C')) {
    print_message(fmt::format(
        "note: {0} is row-major, with {1} fastest in memory. Julia and MATLAB users want {0}:F, which is {2}'s "
        "bytes.",
        axes.letters(), axes.letters().back(), axes.reversed().to_string()));
  }
}

std::string headerless_formats() {
  std::vector<std::string> names;
  for (const files::FormatInfo& format : files::formats()) {
    if (!format.has_header) {
      names.push_back(format.name);
    }
  }
  return alternatives(names);
}

std::string writable_formats() {
  std::vector<std::string> extensions;
  for (const files::FormatInfo& format : files::formats()) {
    extensions.insert(extensions.end(), format.extensions.begin(), format.extensions.end());
  }
  return alternatives(extensions);
}

}  // namespace restride::cli
