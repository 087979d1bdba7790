#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "files/io/input_file.hpp"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace restride::files::gzip {

inline constexpr std::string_view magic = "\x1f\x8b";

/// The unpacked bytes of a gzip file, which may be several members end to end. Each member's CRC is checked when its
/// end is reached. The size field is never used, because it wraps at 4 GiB.
class Stream {
 public:
  explicit Stream(const InputFile& file);

  /// Returns how many bytes were read: fewer than asked for only where the data ends. Going back starts again from the
  /// beginning of the file.
  std::size_t read(std::int64_t offset, std::span<std::byte> buffer);

 private:
  struct Closer {
    void operator()(z_stream_s* state) const noexcept;
  };

  std::size_t unpack(std::span<std::byte> buffer);
  bool refill();
  bool start_next_member();

  const InputFile* file_;
  std::unique_ptr<z_stream_s, Closer> state_;
  std::vector<std::byte> packed_;
  std::int64_t file_offset_ = 0;
  std::int64_t position_ = 0;
  bool between_members_ = false;
};

/// The bytes of a file, unpacked if it is gzipped.
class Bytes {
 public:
  explicit Bytes(const InputFile& file, bool may_be_gzipped = true);

  [[nodiscard]] bool is_gzipped() const noexcept { return stream_.has_value(); }
  /// How many there are, or if they are gzipped, how many there can be.
  [[nodiscard]] std::int64_t most() const noexcept { return file_->size() * (stream_ ? max_deflate_ratio : 1); }
  /// Returns false if the data ends first.
  bool read(std::int64_t offset, std::span<std::byte> buffer);

 private:
  const InputFile* file_;
  std::optional<Stream> stream_;
};

}  // namespace restride::files::gzip
