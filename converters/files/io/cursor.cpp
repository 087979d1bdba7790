#include "files/io/cursor.hpp"

#include <algorithm>
#include <utility>

namespace restride::files {

Cursor::Cursor(const InputFile& file)
    : Cursor([&file](std::int64_t offset, std::span<std::byte> buffer) { file.read(offset, buffer); }, file.size()) {}

void Cursor::need(std::uint64_t count) const {
  if (std::cmp_greater(count, size_ - position_)) {
    throw Error(ErrorCode::bad_file, "it is truncated or damaged: it needs " + std::to_string(count) +
                                         " more bytes at " + std::to_string(position_) + ", and has " +
                                         std::to_string(size_ - position_) + "; copy or download it again");
  }
}

void Cursor::refill() {
  need(1);
  start_ = position_;
  buffer_.resize(static_cast<std::size_t>(std::min<std::int64_t>(size_ - position_, 1 << 14)));
  read_(start_, std::as_writable_bytes(std::span(buffer_)));
}

void Cursor::skip(std::uint64_t count) {
  need(count);
  position_ += static_cast<std::int64_t>(count);
}

std::uint64_t Cursor::little_endian(int count) {
  std::uint64_t value = 0;
  for (int i = 0; i < count; ++i) {
    value |= std::uint64_t{byte()} << (8 * i);
  }
  return value;
}

std::string Cursor::text(std::uint64_t count) {
  need(count);
  std::string result(count, '\0');
  std::ranges::generate(result, [&] { return static_cast<char>(byte()); });
  return result;
}

}  // namespace restride::files
