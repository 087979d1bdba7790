#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// All that safetensors keeps in JSON. Errors say what is wrong with "it", and name no file.
namespace restride::files::safetensors {

using Metadata = std::map<std::string, std::string>;

inline constexpr std::string_view metadata_key = "__metadata__";
/// The format's own limit.
inline constexpr std::int64_t max_header_bytes = 100'000'000;

/// A tensor as a header states it, not yet checked against the others.
struct Entry {
  std::string name;
  std::string dtype{};
  std::vector<std::int64_t> shape{};
  std::vector<std::int64_t> offsets{};  ///< Its start and end, counted from the end of the header.
};

struct Header {
  std::vector<Entry> entries;
  Metadata metadata;
};

/// Takes time and memory in proportion to the text. Throws `bad_file` for a missing field or a repeated key.
[[nodiscard]] Header parse_header(std::string_view text);

/// `text` as a JSON string. Throws `unsupported` unless it is UTF-8.
[[nodiscard]] std::string json_string(const std::string& text);

struct Index {
  std::map<std::string, std::string> shard_of;  ///< By tensor.
  /// What the index holds beyond that and the total size, as a JSON object, and the names of those fields.
  std::string rest = "{}";
  std::vector<std::string> other_fields{};
};

[[nodiscard]] Index parse_index(std::string_view text);
[[nodiscard]] std::string index_text(const Index& index, std::int64_t total_size);

}  // namespace restride::files::safetensors
