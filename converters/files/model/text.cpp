#include "files/model/text.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

namespace restride::files {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 4> size_attributes{
    {{"x", "PhysicalSizeX"}, {"y", "PhysicalSizeY"}, {"z", "PhysicalSizeZ"}, {"t", "TimeIncrement"}}};

}  // namespace

ElementType text_element(std::int64_t size) { return {"utf8", size, false, "'|S" + std::to_string(size) + "'"}; }

// The paths of the standard library are its one way between the encodings that is not deprecated.

std::string text_of(ByteView bytes, const ElementType& element) {
  if (!element.name.starts_with("unicode")) {
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return std::string(text.substr(0, text.find_last_not_of('\0') + 1));
  }
  std::u32string points(bytes.size() / 4, 0);
  std::memcpy(points.data(), bytes.data(), 4 * points.size());
  points.erase(points.find_last_not_of(U'\0') + 1);
  std::ranges::replace_if(
      points, [](char32_t point) { return point > 0x10ffff || point / 0x800 == 0xd800 / 0x800; }, U'\ufffd');
  return std::filesystem::path(points).string();
}

std::u32string to_utf32(const std::string& text) { return std::filesystem::path(text).u32string(); }

std::string size_attribute(std::string_view dimension) {
  const auto* found = std::ranges::find(size_attributes, dimension, [](const auto& entry) { return entry.first; });
  return found == size_attributes.end() ? "" : std::string(found->second);
}

bool is_size_attribute(std::string_view name) {
  name.remove_suffix(name.ends_with("Unit") ? 4 : 0);
  return std::ranges::any_of(size_attributes, [&](const auto& entry) { return entry.second == name; });
}

std::string unit_symbol(const std::string& word) {
  constexpr std::array<std::pair<std::string_view, const char*>, 17> symbols{{{"micrometer", "µm"},
                                                                              {"micron", "µm"},
                                                                              {"microns", "µm"},
                                                                              {"um", "µm"},
                                                                              {"\\u00B5m", "µm"},
                                                                              {"nanometer", "nm"},
                                                                              {"millimeter", "mm"},
                                                                              {"centimeter", "cm"},
                                                                              {"meter", "m"},
                                                                              {"angstrom", "Å"},
                                                                              {"second", "s"},
                                                                              {"sec", "s"},
                                                                              {"millisecond", "ms"},
                                                                              {"microsecond", "µs"},
                                                                              {"us", "µs"},
                                                                              {"minute", "min"},
                                                                              {"hour", "h"}}};
  const auto* found = std::ranges::find(symbols, word, [](const auto& entry) { return entry.first; });
  return found == symbols.end() ? word : found->second;
}

}  // namespace restride::files
