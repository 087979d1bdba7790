#pragma once

#include <optional>

#include "files/codecs/codec.hpp"

namespace restride::files {

/// One library. `state` is for it to keep between the calls of one thread, at one level.
struct Compressor {
  /// Returns how much of `to` it used, which has a sixteenth and 1 KiB more than `from`. 0 is a failure.
  std::size_t (*pack)(const Codec& codec, ByteView from, std::span<std::byte> to,
                      std::shared_ptr<void>& state) = nullptr;
  /// Returns how much of `to` it used, or nothing if `from` is damaged or gives more.
  std::optional<std::size_t> (*unpack)(const Codec& codec, ByteView from, std::span<std::byte> to,
                                       std::shared_ptr<void>& state) = nullptr;
  /// In a build without the library: the package that has it.
  const char* missing = nullptr;
};

/// For both gzip and zlib. It is libdeflate, or in a build without that, zlib's own slower code.
extern const Compressor deflate_library;
/// From the same library: the CRC-32 of zip and gzip, carried on from `sum` over `bytes`.
[[nodiscard]] std::uint32_t zip_checksum(std::uint32_t sum, ByteView bytes);
extern const Compressor zstd_library;
extern const Compressor blosc_library;

}  // namespace restride::files
