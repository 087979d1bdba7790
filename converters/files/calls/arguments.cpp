#include "files/calls/arguments.hpp"

#include <algorithm>
#include <charconv>

namespace restride::files {

ArrayHeader header_of(ArrayInfo array) {
  const std::int64_t bytes = array.bytes();
  Chunking chunking = array.chunking ? *array.chunking : Chunking();
  if (chunking.codecs.empty() && chunking.compressor) {
    chunking.codecs = {chunking.compressor->to_string()};
  }
  return {.name = std::move(array.name),
          .shape = std::move(array.shape),
          .dtype = std::move(array.element.name),
          .descr = std::move(array.element.numpy_descr),
          .element_bytes = array.element.size,
          .bytes = bytes,
          .big_endian = array.element.big_endian,
          .column_major = array.column_major,
          .layout = std::move(array.layout),
          .dimensions = std::move(array.dimensions),
          .immovable = std::move(array.immovable),
          .chunks = std::move(chunking.chunk),
          .shards = std::move(chunking.shard),
          .codecs = std::move(chunking.codecs)};
}

std::string type_text(const std::string& dtype, bool big_endian) {
  return (big_endian ? "big-endian " : "") + printable(dtype);
}

std::int64_t parse_size(std::string_view text) {
  double value = -1;
  std::string unit(std::from_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr, text.end());
  std::ranges::transform(unit, unit.begin(), detail::capital);
  bool known = unit.empty() || unit == "B";
  double scale = 1;
  for (const char prefix : {'K', 'M', 'G', 'T'}) {
    scale *= 1024;
    if (const std::string start(1, prefix); unit == start || unit == start + "B" || unit == start + "IB") {
      value *= scale;
      known = true;
    }
  }
  const bool in_range = value >= 0 && value < 1e18;
  if (!known || !in_range) {
    throw Error(ErrorCode::invalid_argument, "'" + std::string(text) + "' is not a size; write it like 256M or 2G");
  }
  return static_cast<std::int64_t>(value);
}

}  // namespace restride::files
