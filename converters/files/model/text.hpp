#pragma once

#include <string>
#include <string_view>

#include "files/model/array_info.hpp"

// Elements that are text, and the words that formats share for the steps of a microscope's or a scanner's axes.
namespace restride::files {

/// Strings of any length are moved as UTF-8 that zeros pad to the longest. An array may have this many, and this many
/// bytes once it is padded.
inline constexpr std::int64_t max_texts = std::int64_t{1} << 22;
inline constexpr std::int64_t max_text_bytes = std::int64_t{64} << 20;

[[nodiscard]] ElementType text_element(std::int64_t size);
[[nodiscard]] inline bool is_text(const ElementType& element) { return element.name == "utf8"; }

/// One element of that type, or of NumPy's `S` or `U`, as UTF-8 without its padding.
[[nodiscard]] std::string text_of(ByteView bytes, const ElementType& element);
[[nodiscard]] std::u32string to_utf32(const std::string& text);

/// OME's name for the step along the dimension x, y, z or t: `PhysicalSizeX`, `TimeIncrement`. Empty for any other. The
/// attribute that has the step's unit is called the same, with `Unit` after it.
[[nodiscard]] std::string size_attribute(std::string_view dimension);
[[nodiscard]] bool is_size_attribute(std::string_view name);
/// `µm` for `micrometer`, `micron` or `um`. A word that it does not know stays as it is.
[[nodiscard]] std::string unit_symbol(const std::string& word);

}  // namespace restride::files
