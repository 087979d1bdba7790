#include "files/codecs/zlib_cursor.hpp"

#include <algorithm>
#include <new>

namespace restride::files {
namespace {

Error damaged() { return {ErrorCode::bad_file, "one of its gzip chunks is damaged; copy or download the file again"}; }

}  // namespace

ZlibCursor::ZlibCursor(const InputFile& file, std::uint64_t offset, std::uint64_t size)
    : file_(&file), next_(static_cast<std::int64_t>(offset)), end_(static_cast<std::int64_t>(offset + size)) {
  if (const auto whole = static_cast<std::uint64_t>(file.size()); offset > whole || size > whole - offset) {
    throw damaged();
  }
  if (inflateInit(&stream_) != Z_OK) {
    throw std::bad_alloc();
  }
}

void ZlibCursor::copy(std::int64_t offset, std::int64_t count, std::byte* to, std::int64_t stride) {
  for (std::int64_t done = 0; done < count;) {
    while (offset + done >= first_ + filled_) {
      advance();
    }
    const std::byte* from = &window_[offset + done - first_];
    const std::int64_t part = std::min(count - done, first_ + filled_ - offset - done);
    if (stride == 1) {
      std::copy_n(from, part, to + done);
    }
    for (std::int64_t i = 0; stride != 1 && i < part; ++i) {
      to[(done + i) * stride] = from[i];
    }
    done += part;
  }
}

void ZlibCursor::finish(std::optional<std::int64_t> size) {
  while (!ended_ && first_ + filled_ <= size.value_or(INT64_MAX)) {
    advance();
  }
  if (size && first_ + filled_ != size) {
    throw damaged();
  }
}

void ZlibCursor::advance() {
  if (stream_.avail_in == 0) {
    const auto part = std::span(packed_).first(static_cast<std::size_t>(std::min(std::ssize(packed_), end_ - next_)));
    file_->read(next_, part);
    next_ += std::ssize(part);
    stream_.next_in = reinterpret_cast<Bytef*>(part.data());
    stream_.avail_in = static_cast<uInt>(part.size());
  }
  stream_.next_out = reinterpret_cast<Bytef*>(window_.data());
  stream_.avail_out = static_cast<uInt>(window_.size());
  const int status = ended_ ? Z_DATA_ERROR : inflate(&stream_, Z_NO_FLUSH);
  if (status != Z_OK && status != Z_STREAM_END) {
    throw damaged();
  }
  ended_ = status == Z_STREAM_END;
  first_ += filled_;
  filled_ = std::ssize(window_) - stream_.avail_out;
}

}  // namespace restride::files
