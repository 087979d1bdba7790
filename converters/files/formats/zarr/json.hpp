#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "files/model/attributes.hpp"

// JSON as Python writes it, which has NaN and Infinity among its numbers. Errors are about "it".
namespace restride::files::zarr {

using Json = nlohmann::json;

inline constexpr int max_nesting = 128;
inline constexpr std::int64_t max_metadata_bytes = std::int64_t{64} << 20;

/// Throws `bad_file` unless `text` is an object.
[[nodiscard]] Json parse_object(std::string_view text);
[[nodiscard]] std::string to_text(const Json& value, int indent = 2);

/// Null if `object` is none, or lacks the key.
[[nodiscard]] const Json& member(const Json& object, std::string_view key);
/// The member if it is a string.
[[nodiscard]] std::string text_member(const Json& object, const std::string& key, const char* otherwise = "");

/// A value that is no text, number or flat list of either becomes its JSON text.
[[nodiscard]] Attribute attribute_from(const std::string& name, const Json& value);
[[nodiscard]] Json to_json(const Attribute& attribute);

[[nodiscard]] std::string to_base64(ByteView bytes);
/// Stops at the first character that is no digit of it.
[[nodiscard]] std::vector<std::byte> from_base64(std::string_view text);

}  // namespace restride::files::zarr
