#pragma once

#include <cstdint>
#include <string_view>

#include "files/model/reader.hpp"

// Between the public types and the engine's.
namespace restride::files {

/// From any of the public options.
template <class Options>
[[nodiscard]] ReadOptions read_options(const Options& options) {
  return {
      .format = options.input_format, .dtype = options.input_dtype, .shape = options.shape, .offset = options.offset};
}

[[nodiscard]] ArrayHeader header_of(ArrayInfo array);

/// `float32`, `big-endian int32`.
[[nodiscard]] RESTRIDE_API std::string type_text(const std::string& dtype, bool big_endian);

/// Bytes from `4096`, `64K`, `256M` or `1.5G`, in powers of 1024. Throws `invalid_argument` for anything else.
[[nodiscard]] RESTRIDE_API std::int64_t parse_size(std::string_view text);

}  // namespace restride::files
