#include "files/codecs/gzip.hpp"

#include <zlib.h>

#include <algorithm>
#include <new>
#include <string>

#include "restride/error.hpp"

namespace restride::files::gzip {
namespace {

constexpr std::size_t piece = std::size_t{1} << 16;
constexpr std::size_t largest_call = std::size_t{1} << 30;  // zlib counts in 32 bits.
constexpr int gzip_wrapper = 16;

Error damaged(const InputFile& file, const std::string& reason) {
  return {ErrorCode::bad_file,
          "cannot read " + file.path() + ": its gzip data is " + reason + "; copy or download it again"};
}

}  // namespace

void Stream::Closer::operator()(z_stream_s* state) const noexcept {
  inflateEnd(state);
  delete state;
}

Stream::Stream(const InputFile& file) : file_(&file), state_(new z_stream{}), packed_(piece) {
  if (inflateInit2(state_.get(), MAX_WBITS + gzip_wrapper) != Z_OK) {
    throw std::bad_alloc();
  }
}

std::size_t Stream::read(std::int64_t offset, std::span<std::byte> buffer) {
  if (offset < position_) {
    inflateReset(state_.get());
    state_->avail_in = 0;
    file_offset_ = position_ = 0;
    between_members_ = false;
  }
  while (position_ < offset) {
    std::vector<std::byte> skipped(std::min(piece, static_cast<std::size_t>(offset - position_)));
    if (unpack(skipped) < skipped.size()) {
      return 0;
    }
  }
  return unpack(buffer);
}

std::size_t Stream::unpack(std::span<std::byte> buffer) {
  std::size_t done = 0;
  while (done < buffer.size() && (!between_members_ || start_next_member())) {
    const bool more = refill();
    const auto wanted = static_cast<uInt>(std::min(buffer.size() - done, largest_call));
    state_->next_out = reinterpret_cast<Bytef*>(buffer.data() + done);
    state_->avail_out = wanted;
    const int status = inflate(state_.get(), Z_NO_FLUSH);
    done += wanted - state_->avail_out;
    between_members_ = status == Z_STREAM_END;
    if (status == Z_MEM_ERROR) {
      throw std::bad_alloc();
    }
    if (status == Z_BUF_ERROR && !more) {
      throw damaged(*file_, "truncated");
    }
    if (status != Z_OK && status != Z_STREAM_END) {
      const std::string reason = state_->msg != nullptr ? state_->msg : "unknown cause";
      throw damaged(*file_, "damaged (" + (reason == "incorrect data check" ? "CRC error" : reason) + ")");
    }
  }
  position_ += static_cast<std::int64_t>(done);
  return done;
}

/// Returns whether any packed bytes are at hand.
bool Stream::refill() {
  if (state_->avail_in == 0) {
    const std::int64_t count = std::min(std::ssize(packed_), file_->size() - file_offset_);
    file_->read(file_offset_, std::span(packed_).first(static_cast<std::size_t>(count)));
    file_offset_ += count;
    state_->next_in = reinterpret_cast<Bytef*>(packed_.data());
    state_->avail_in = static_cast<uInt>(count);
  }
  return state_->avail_in > 0;
}

/// Skips zeros, with which archivers pad to a whole block.
bool Stream::start_next_member() {
  for (; refill(); ++state_->next_in, --state_->avail_in) {
    if (*state_->next_in != 0) {
      inflateReset(state_.get());
      between_members_ = false;
      return true;
    }
  }
  return false;
}

Bytes::Bytes(const InputFile& file, bool may_be_gzipped) : file_(&file) {
  if (may_be_gzipped && file.peek(0, std::ssize(magic)) == magic) {
    stream_.emplace(file);
  }
}

bool Bytes::read(std::int64_t offset, std::span<std::byte> buffer) {
  if (stream_) {
    return stream_->read(offset, buffer) == buffer.size();
  }
  if (offset + std::ssize(buffer) > file_->size()) {
    return false;
  }
  file_->read(offset, buffer);
  return true;
}

}  // namespace restride::files::gzip
