#include "files/io/input_file.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <utility>

#include "files/io/system.hpp"

namespace restride::files {

// Without O_NONBLOCK, opening a pipe would wait for a writer before it could be refused.
InputFile::InputFile(std::string path, std::map<std::string, std::string> sibling_paths)
    : path_(std::move(path)),
      descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)),
      sibling_paths_(std::move(sibling_paths)) {
  if (!descriptor_.is_open() || ::fstat(descriptor_.get(), &status_) != 0) {
    throw io_error("open", path_);
  }
  if (S_ISDIR(status_.st_mode)) {
    throw SystemError(EISDIR, "cannot read " + path_ + ": it is a directory; name a file in it");
  }
  if (!S_ISREG(status_.st_mode)) {
    throw Error(ErrorCode::io, "cannot read " + path_ + ": it is a pipe or a device; save it to a regular file first");
  }
}

InputFile::InputFile(std::string path, int descriptor, std::int64_t start, std::int64_t size)
    : path_(std::move(path)), descriptor_(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0)), start_(start) {
  if (!descriptor_.is_open() || ::fstat(descriptor_.get(), &status_) != 0) {
    throw io_error("open", path_);
  }
  status_.st_size = size;
}

InputFile::~InputFile() {
  // Closing is not enough if a child has been forked in the meantime.
  if (locked_by_ != 0 && locked_by_ == ::getpid()) {
    ::flock(descriptor(), LOCK_UN);
  }
}

bool InputFile::lock_for_reading() const {
  locked_by_ = ::getpid();
  return ::flock(descriptor(), LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

const InputFile& InputFile::sibling(const std::string& name) const {
  const auto known = sibling_paths_.find(name);
  return siblings_.emplace_back(known == sibling_paths_.end() ? sibling_path(path_, name) : known->second);
}

const InputFile& InputFile::relative(const std::string& path) const {
  if (path.empty() || path.front() == '/' || printable(path) != path ||
      ('/' + path + '/').find("/../") != std::string::npos) {
    throw Error(ErrorCode::bad_file, "it refers to " + in_quotes(path) + ", which is not a path within its own folder");
  }
  InputFile& file = siblings_.emplace_back(directory_of(path_) + path);
  file.descriptor_.close();
  return file;
}

void InputFile::read(std::int64_t offset, std::span<std::byte> buffer) const {
  const Descriptor reopened(descriptor_.is_open() ? -1 : ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!descriptor_.is_open() && !reopened.is_open()) {
    throw io_error("open", path_);
  }
  while (!buffer.empty()) {
    const ssize_t count =
        ::pread((reopened.is_open() ? reopened : descriptor_).get(), buffer.data(), buffer.size(), start_ + offset);
    if (count > 0) {
      offset += count;
      buffer = buffer.subspan(static_cast<std::size_t>(count));
    } else if (count == 0) {
      throw changed_error(path_);
    } else if (errno != EINTR) {
      throw io_error("read", path_);
    }
  }
}

void InputFile::read_entry(const std::string& key, std::int64_t offset, std::span<std::byte> buffer) {
  check_entry(key, offset, std::ssize(buffer));
  read(offset, buffer);
}

std::string InputFile::peek(std::int64_t offset, std::int64_t count) const {
  std::string bytes(static_cast<std::size_t>(std::clamp<std::int64_t>(size() - offset, 0, count)), '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

bool InputFile::is_same_file(const std::string& other) const {
  struct stat status{};
  const auto same = [&](const InputFile& file) {
    return status.st_dev == file.status_.st_dev && status.st_ino == file.status_.st_ino;
  };
  return ::stat(other.c_str(), &status) == 0 && (same(*this) || std::ranges::any_of(siblings_, same));
}

void InputFile::check_unchanged() const {
  const auto check = [](const InputFile& file) {
    struct stat now{};
    if ((file.descriptor_.is_open() ? ::fstat(file.descriptor(), &now) : ::stat(file.path_.c_str(), &now)) != 0) {
      throw io_error("read", file.path_);
    }
    const struct stat& then = file.status_;
    if ((!file.descriptor_.is_open() && now.st_ino != then.st_ino) || now.st_size != then.st_size ||
        now.st_mtim.tv_sec != then.st_mtim.tv_sec || now.st_mtim.tv_nsec != then.st_mtim.tv_nsec) {
      throw changed_error(file.path_);
    }
  };
  check(*this);
  std::ranges::for_each(siblings_, check);
}

std::string first_zip_member(const InputFile& file) {
  const std::string header = file.peek(0, 30);
  return header.size() == 30 && header.starts_with("PK\x03\x04")
             ? file.peek(30, static_cast<unsigned char>(header[26]) + 256 * static_cast<unsigned char>(header[27]))
             : "";
}

}  // namespace restride::files
