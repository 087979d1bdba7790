#pragma once

#include "files/formats/zarr/json.hpp"
#include "files/model/box.hpp"

// What `.zarray` or `zarr.json` says of one array. Errors are about "it".
namespace restride::files::zarr {

struct ArrayMetadata {
  ElementType element{};
  /// Whether the elements are strings of any length. `element` then has no meaning.
  bool has_strings = false;
  Extents shape{};
  Extents chunk{};
  Extents shard{};  ///< Empty if there are none.
  /// The axes, slowest first, within a chunk and in the index of a shard.
  std::vector<std::size_t> order{};
  std::vector<std::size_t> index_order{};
  Codecs codecs{};
  Codecs index_codecs{};
  bool index_is_first = false;
  /// Whether keys start with `c`.
  bool has_key_prefix = false;
  char separator = '.';
  /// One element in the machine's byte order. Empty for version 2's null.
  std::vector<std::byte> fill{};
  std::string string_fill{};
  std::vector<std::string> dimensions{};
  /// As `ArrayInfo::immovable`.
  std::string obstacle{};

  /// The extents of what one key holds.
  [[nodiscard]] const Extents& entry() const noexcept { return shard.empty() ? chunk : shard; }
  /// The key, within the array, that holds the element at `index`.
  [[nodiscard]] std::string key_at(const Extents& index) const;
  /// The chunks of a shard, and the number in its index of the one that holds the element at `index`.
  [[nodiscard]] std::int64_t chunks_in_shard() const { return Grid{shard, chunk}.size(); }
  [[nodiscard]] std::int64_t place_in_shard(const Extents& index) const;
};

/// Throws `bad_file` if it is malformed. A type or a codec that restride lacks is an `obstacle`.
[[nodiscard]] ArrayMetadata parse_array(const Json& document, int version);
/// Without attributes. Of the orders, it writes only row-major and column-major.
[[nodiscard]] Json to_json(const ArrayMetadata& array, int version);

/// Throws `unsupported` for a type that one side lacks.
[[nodiscard]] ElementType type_from_json(const Json& type, int version);
[[nodiscard]] Json type_to_json(const ElementType& element, int version);
/// Throws `bad_file` if it does not fit the type.
[[nodiscard]] std::vector<std::byte> fill_from_json(const Json& value, const ElementType& element);
[[nodiscard]] Json fill_to_json(std::vector<std::byte> fill, const ElementType& element, int version);

}  // namespace restride::files::zarr
