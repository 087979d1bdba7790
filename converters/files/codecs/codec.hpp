#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

// The steps between a chunk's elements and its stored bytes. Errors say what is wrong with "it", and name no file.
namespace restride::files {

using ByteView = std::span<const std::byte>;

struct Codec {
  enum class Kind : std::uint8_t { gzip, zlib, zstd, blosc, shuffle, crc32c, fletcher32 };

  Kind kind = Kind::gzip;
  int level = 0;
  std::int64_t element_size = 1;  ///< For `shuffle` and `blosc`.
  /// Blosc's own compressor, and whether it shuffles nothing (0), bytes (1) or bits (2).
  std::string inner = "lz4";
  int shuffles = 1;
  bool checksum = true;  ///< Whether a zstd frame ends with one.

  [[nodiscard]] bool compresses() const noexcept { return kind <= Kind::blosc; }
  [[nodiscard]] bool is_checksum() const noexcept { return kind >= Kind::crc32c; }
  [[nodiscard]] std::string name() const;
  /// `shuffle`, `zstd:3`, `blosc:5 (lz4)`.
  [[nodiscard]] std::string to_string() const;
  /// The package that this build lacks for it, or null.
  [[nodiscard]] const char* missing() const noexcept;
  /// A compressor at the level that it has unless one is asked for.
  [[nodiscard]] static Codec usual(Kind kind);
  [[nodiscard]] int highest_level() const noexcept { return kind == Kind::zstd ? 22 : 9; }
};

/// In the order of encoding.
using Codecs = std::vector<Codec>;

/// Memory that grows on demand, and loses its contents when it does. A page counts only once it is written.
class ByteBuffer {
 public:
  [[nodiscard]] std::span<std::byte> take(std::size_t size);
  [[nodiscard]] bool holds(ByteView bytes) const noexcept;

 private:
  std::unique_ptr<std::byte[]> data_;
  std::size_t capacity_ = 0;
};

/// One thread's buffers, and its state in the libraries. A result lasts until the next call but one.
class Coder {
 public:
  /// Room for bytes that are to be encoded or decoded, apart from `kept`.
  [[nodiscard]] std::span<std::byte> room(std::size_t size, ByteView kept = {});

  [[nodiscard]] ByteView encode(const Codecs& codecs, ByteView bytes);
  /// Throws `bad_file` if the bytes are damaged, or give more than `limit`.
  [[nodiscard]] ByteView decode(const Codecs& codecs, ByteView bytes, std::size_t limit);
  /// Gives away the buffer that holds `bytes`.
  [[nodiscard]] ByteBuffer release(ByteView bytes);

 private:
  std::array<ByteBuffer, 2> buffers_;
  /// By compressor, for packing and then for unpacking.
  std::array<std::shared_ptr<void>, 8> states_;
  int level_ = -1;
};

}  // namespace restride::files
