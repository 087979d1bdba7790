#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "files/io/input_file.hpp"

namespace restride::files {

/// Reads a stretch of bytes in small steps, through a buffer. Going past the end throws `bad_file`, about "it".
class Cursor {
 public:
  using Read = std::function<void(std::int64_t, std::span<std::byte>)>;

  Cursor(Read read, std::int64_t size) : read_(std::move(read)), size_(size) {}
  explicit Cursor(const InputFile& file);

  [[nodiscard]] std::int64_t position() const noexcept { return position_; }
  void seek(std::int64_t position) noexcept { position_ = position; }
  void skip(std::uint64_t count);

  [[nodiscard]] unsigned byte() {
    if (position_ < start_ || position_ >= start_ + std::ssize(buffer_)) {
      refill();
    }
    return static_cast<unsigned char>(buffer_[position_++ - start_]);
  }
  [[nodiscard]] std::uint64_t little_endian(int count);
  [[nodiscard]] std::string text(std::uint64_t count);

 private:
  void need(std::uint64_t count) const;
  void refill();

  Read read_;
  std::int64_t size_;
  std::int64_t position_ = 0;
  std::int64_t start_ = 0;  ///< Of the buffer.
  std::string buffer_;
};

}  // namespace restride::files
