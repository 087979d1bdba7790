#pragma once

#include <zlib.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "files/io/input_file.hpp"

namespace restride::files {

/// A place in the unpacked bytes of one chunk of a file, which only moves forwards. The chunk is a zlib stream.
class ZlibCursor {
 public:
  /// Throws unless the `size` packed bytes from `offset` lie in the file.
  ZlibCursor(const InputFile& file, std::uint64_t offset, std::uint64_t size);
  ZlibCursor(const ZlibCursor&) = delete;
  ZlibCursor& operator=(const ZlibCursor&) = delete;
  ~ZlibCursor() { inflateEnd(&stream_); }

  [[nodiscard]] bool is_past(std::int64_t offset) const noexcept { return offset < first_; }
  /// Puts `count` unpacked bytes from `offset` at `to`, `stride` bytes apart.
  void copy(std::int64_t offset, std::int64_t count, std::byte* to, std::int64_t stride);
  /// Reaches the checksum, and throws unless the chunk has `size` bytes, if that is given.
  void finish(std::optional<std::int64_t> size = {});

 private:
  void advance();

  const InputFile* file_;
  std::int64_t next_;
  std::int64_t end_;
  z_stream stream_{};
  bool ended_ = false;
  std::array<std::byte, 8 << 10> packed_{};
  std::array<std::byte, 16 << 10> window_{};
  std::int64_t first_ = 0;
  std::int64_t filled_ = 0;
};

}  // namespace restride::files
