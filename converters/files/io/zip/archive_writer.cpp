#include "files/io/zip/archive_writer.hpp"

#include <algorithm>
#include <new>
#include <utility>
#include <vector>

#include "files/io/messages.hpp"

namespace restride::files::zipped {
namespace {

using namespace std::string_literals;

constexpr std::uint32_t deflate_level = 6;  // zlib's and NumPy's default; libzip's own is the much slower 9.
constexpr std::size_t longest_comment = 0xffff;

/// An archive that starts empty. libzip writes a few kilobytes at a time, so they are gathered.
class FileSink final : public ZipSource {
 public:
  FileSink(OutputFile& file, std::exception_ptr* failure) : ZipSource(failure), file_(&file) {}

 private:
  std::int64_t answer(zip_source_cmd_t command, void* data, std::uint64_t length) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT:
        return state_size(data, 0);
      case ZIP_SOURCE_TELL_WRITE:
        return position_;
      case ZIP_SOURCE_SEEK_WRITE:
        position_ = seek_target(data, length, position_, size_);
        return position_ < 0 ? -1 : 0;
      case ZIP_SOURCE_WRITE:
        write({static_cast<const std::byte*>(data), length});
        return static_cast<std::int64_t>(length);
      case ZIP_SOURCE_COMMIT_WRITE:
        flush();
        return 0;
      default:
        return 0;
    }
  }

  // libzip goes back to complete each member's header, which for a small member is still in the buffer.
  void write(std::span<const std::byte> bytes) {
    constexpr std::int64_t capacity = std::int64_t{1} << 20;
    if (position_ < start_ || position_ > start_ + std::ssize(gathered_) || position_ > start_ + capacity) {
      flush();
    }
    const auto offset = static_cast<std::size_t>(position_ - start_);
    gathered_.resize(std::max(gathered_.size(), offset + bytes.size()));
    std::ranges::copy(bytes, gathered_.data() + offset);
    position_ += std::ssize(bytes);
    size_ = std::max(size_, position_);
  }

  void flush() {
    file_->write(start_, gathered_);
    gathered_.clear();
    start_ = position_;
  }

  OutputFile* file_;
  std::vector<std::byte> gathered_;
  std::int64_t start_ = 0;
  std::int64_t position_ = 0;
  std::int64_t size_ = 0;
};

class MemberSource final : public ZipSource {
 public:
  MemberSource(std::int64_t size, ArchiveWriter::Supplier supplier, std::exception_ptr* failure)
      : ZipSource(failure), size_(size), supplier_(std::move(supplier)) {}

 private:
  std::int64_t answer(zip_source_cmd_t command, void* data, std::uint64_t length) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_STAT:
        return state_size(data, size_);
      case ZIP_SOURCE_READ: {
        const std::int64_t count = std::min(static_cast<std::int64_t>(length), size_ - position_);
        if (count > 0) {
          supplier_(position_, {static_cast<std::byte*>(data), static_cast<std::size_t>(count)});
        }
        position_ += count;
        return count;
      }
      default:
        return 0;
    }
  }

  std::int64_t size_;
  std::int64_t position_ = 0;
  ArchiveWriter::Supplier supplier_;
};

}  // namespace

bool Pipe::write(std::span<const std::byte> bytes) {
  constexpr std::size_t capacity = std::size_t{1} << 18;
  if (gathered_.size() + bytes.size() > capacity) {
    return flush() && lend(bytes);
  }
  gathered_.insert(gathered_.end(), bytes.begin(), bytes.end());
  return true;
}

bool Pipe::flush() {
  const bool taken = lend(gathered_);
  gathered_.clear();
  return taken;
}

bool Pipe::lend(std::span<const std::byte> bytes) {
  std::unique_lock lock(mutex_);
  lent_ = bytes;
  changed_.notify_all();
  changed_.wait(lock, [this] { return lent_.empty() || closed_; });
  const bool taken = lent_.empty();
  lent_ = {};
  return taken;
}

std::size_t Pipe::read(std::span<std::byte> buffer) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !lent_.empty() || closed_; });
  const std::size_t count = closed_ ? 0 : std::min(buffer.size(), lent_.size());
  std::copy_n(lent_.begin(), count, buffer.begin());
  lent_ = lent_.subspan(count);
  if (lent_.empty()) {
    changed_.notify_all();
  }
  return count;
}

void Pipe::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

ArchiveWriter::ArchiveWriter(OutputFile& file, const std::string& comment) : file_(&file) {
  zip_source_t* sink = ZipSource::adopt(std::make_unique<FileSink>(file, &failure_));
  zip_.reset(zip_open_from_source(sink, ZIP_CREATE | ZIP_TRUNCATE, nullptr));
  if (!zip_) {
    zip_source_free(sink);
    throw std::bad_alloc();
  }
  check(comment.size() <= longest_comment &&
        zip_set_archive_comment(zip_.get(), comment.data(), static_cast<std::uint16_t>(comment.size())) == 0);
}

ArchiveWriter::~ArchiveWriter() {
  pipe_.close();
  if (thread_.joinable()) {
    thread_.join();
  }
}

void ArchiveWriter::add(const Member& member, Supplier supplier) {
  zip_t* zip = zip_.get();
  zip_source_t* source = ZipSource::adopt(std::make_unique<MemberSource>(member.size, std::move(supplier), &failure_));
  const std::int64_t added = zip_file_add(zip, member.name.c_str(), source, ZIP_FL_ENC_GUESS);
  if (added < 0) {
    zip_source_free(source);
    throw Error(ErrorCode::unsupported,
                "cannot write " + in_quotes(member.name) + " to " + file_->path() + ": " + zip_strerror(zip));
  }
  const auto index = static_cast<std::uint64_t>(added);
  // A name that libzip does not flag as UTF-8 is read in code page 437, which agrees only on ASCII.
  const char* decoded = zip_get_name(zip, index, ZIP_FL_ENC_GUESS);
  check(decoded != nullptr);
  if (member.name != decoded && std::ranges::any_of(member.name, [](unsigned char c) { return c >= 0x80; })) {
    throw Error(ErrorCode::unsupported,
                "cannot write " + file_->path() + ": the name " + in_quotes(member.name) +
                    " is not UTF-8, and would be read back as another; rename it, or write .h5 instead");
  }
  constexpr std::uint16_t first_of_january_1980 = (1 << 5) | 1;
  check(zip_set_file_compression(zip, index, member.compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE, deflate_level) == 0);
  check(member.time < 0 ? zip_file_set_dostime(zip, index, 0, first_of_january_1980, 0) == 0
                        : zip_file_set_mtime(zip, index, member.time, 0) == 0);
  check(zip_file_set_external_attributes(zip, index, 0, member.system, member.attributes) == 0);
  const auto length = static_cast<std::uint16_t>(member.comment.size());
  check(length == 0 || zip_file_set_comment(zip, index, member.comment.data(), length, ZIP_FL_ENC_GUESS) == 0);
}

void ArchiveWriter::add(const Member& member, std::string header) {
  add(member, [this, header = std::move(header)](std::int64_t offset, std::span<std::byte> buffer) {
    std::size_t count = 0;
    if (offset < std::ssize(header)) {
      count = header.copy(reinterpret_cast<char*>(buffer.data()), buffer.size(), static_cast<std::size_t>(offset));
    }
    for (buffer = buffer.subspan(count); !buffer.empty(); buffer = buffer.subspan(count)) {
      count = pipe_.read(buffer);
      if (count == 0) {
        throw Error(ErrorCode::io, "cannot write " + file_->path() + ": it was given up before its last array");
      }
    }
  });
}

void ArchiveWriter::start() {
  if (thread_.joinable()) {
    return;
  }
  check(zip_ != nullptr);
  thread_ = std::thread([this] {
    if (zip_close(zip_.get()) == 0) {
      [[maybe_unused]] const zip_t* freed = zip_.release();
    }
    pipe_.close();
  });
}

void ArchiveWriter::write(std::span<const std::byte> bytes) {
  start();
  if (!pipe_.write(bytes)) {
    thread_.join();
    check(false);
  }
}

void ArchiveWriter::finish() {
  if (!thread_.joinable() && zip_get_num_entries(zip_.get(), 0) == 0) {
    // libzip writes no file for an archive without members, which is its end record alone.
    const std::string end = "PK\x05\x06"s + std::string(18, '\0');
    file_->write(0, std::as_bytes(std::span(end)));
    return;
  }
  start();
  const bool taken = pipe_.flush();
  pipe_.close();
  thread_.join();
  check(taken && !zip_);
}

void ArchiveWriter::check(bool succeeded) const {
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  if (!succeeded) {
    throw Error(ErrorCode::io, "cannot write " + file_->path() + ": " +
                                   (zip_ ? zip_strerror(zip_.get()) : "its members were given too many bytes"));
  }
}

}  // namespace restride::files::zipped
