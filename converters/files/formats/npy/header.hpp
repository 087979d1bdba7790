#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "files/model/array_info.hpp"

namespace restride::files::npy {

inline constexpr std::string_view magic = "\x93NUMPY";
/// Enough for tens of thousands of fields. The cap bounds the memory that parsing takes.
inline constexpr std::int64_t max_header_bytes = std::int64_t{1} << 20;

struct Header {
  int version = 1;
  std::int64_t data_offset = 0;  ///< With no particular alignment.
  ArrayInfo array;
};

/// A .npy file, on its own or in an archive.
struct Source {
  std::int64_t size = 0;
  /// Gives the bytes at an offset, and is asked only for those that exist, in rising order.
  std::function<std::string(std::int64_t offset, std::int64_t count)> read;
};

/// Reads the header of a file that starts with `magic`, and throws unless the data is all there. Its errors say what
/// is wrong with "it", and name no file.
[[nodiscard]] Header read_header(const Source& file);

/// All that comes before the data: version 1.0 if it fits, else 2.0, padded to a multiple of 64 bytes.
[[nodiscard]] std::string header_bytes(const ArrayInfo& array);

}  // namespace restride::files::npy
