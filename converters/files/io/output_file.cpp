#include "files/io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <random>
#include <utility>

#include "files/io/system.hpp"

namespace restride::files {
namespace {

// A signal handler reads this, so it has neither lock nor heap. Outputs past its size are only not cleaned up by it.
std::array<std::atomic<const char*>, 4096> temporary_names{};  // NOLINT(*-avoid-non-const-global-variables)

void exchange_name(const char* from, const char* to) noexcept {
  for (auto& slot : temporary_names) {
    const char* expected = from;
    if (slot.compare_exchange_strong(expected, to)) {
      return;
    }
  }
}

SystemError exists_error(const std::string& path) {
  return {EEXIST, path + " already exists; pass --force to replace it, or choose another name"};
}

/// `rename`, but it fails with EEXIST rather than replace a file.
int rename_new(const char* from, const char* to) {
  if (::renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) {
    return 0;
  }
  // NFS has no such rename, but has hard links.
  if (errno != EEXIST && ::link(from, to) == 0) {
    ::unlink(from);
    return 0;
  }
  // Mounted object stores have neither, which leaves a check that is not atomic.
  struct stat status{};
  if (errno == EEXIST || ::lstat(to, &status) == 0) {
    errno = EEXIST;
    return -1;
  }
  return ::rename(from, to);
}

}  // namespace

void check_output_path(const std::string& path, Existing existing) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    if (S_ISDIR(status.st_mode)) {
      throw SystemError(EISDIR, "cannot write " + path + ": it is a directory; name a regular file");
    }
    throw Error(ErrorCode::io, "cannot write " + path + ": it is a pipe or a device; name a regular file");
  }
  if (::lstat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) {
      throw io_error("create", path);
    }
  } else if (existing == Existing::refuse) {
    throw exists_error(path);
  }
  if (::access(directory_of(path).c_str(), W_OK | X_OK) != 0) {
    throw io_error("create", path);
  }
}

OutputFile::OutputFile(std::string path, Existing existing) : path_(std::move(path)), existing_(existing) {
  check_output_path(path_, existing_);
  struct stat old{};
  const bool replaces = ::lstat(path_.c_str(), &old) == 0 && S_ISREG(old.st_mode);
  const mode_t mode = replaces ? old.st_mode & 0777U : 0666U;

  // The final name is no part of this one, as it may already be as long as a name can be.
  std::random_device random;
  temporary_ = directory_of(path_) + ".restride-" + std::to_string(random()) + "-" + std::to_string(random()) + ".tmp";
  exchange_name(nullptr, temporary_.c_str());
  descriptor_ = Descriptor(::open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!descriptor_.is_open()) {
    forget_temporary();
    throw io_error("create", path_);
  }
  if (replaces) {
    // Undoes the umask. Where that fails, the file is only more private than the old one.
    ::fchmod(descriptor_.get(), mode);
  }
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) {
    ::unlink(temporary_.c_str());
    forget_temporary();
  }
}

void OutputFile::write(std::int64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor_.get(), bytes.data(), bytes.size(), offset);
    if (count > 0) {
      offset += count;
      bytes = bytes.subspan(static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EINTR) {
      throw io_error("write", path_);
    }
  }
}

OutputFile& OutputFile::sibling(const std::string& name) {
  return siblings_.emplace_back(sibling_path(path_, name), existing_);
}

void OutputFile::flush() {
  // EINVAL means that the file system has nothing like fsync.
  if ((::fsync(descriptor_.get()) != 0 && errno != EINVAL) || !descriptor_.close()) {
    throw io_error("write", path_);
  }
}

void OutputFile::rename() {
  const auto move = existing_ == Existing::replace ? ::rename : rename_new;
  if (move(temporary_.c_str(), path_.c_str()) != 0) {
    throw errno == EEXIST ? exists_error(path_) : io_error("create", path_);
  }
  forget_temporary();
}

void OutputFile::publish() {
  flush();
  if (siblings_.empty()) {
    rename();
    flush_folder_of(path_);
  } else {
    publish_with_siblings();
  }
}

void flush_folder_of(const std::string& path) {
  const Descriptor directory(::open(directory_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (directory.is_open()) {
    ::fsync(directory.get());
  }
}

void OutputFile::forget_temporary() noexcept {
  exchange_name(temporary_.c_str(), nullptr);
  temporary_.clear();
}

void remove_temporary_files() noexcept {
  for (const auto& slot : temporary_names) {
    if (const char* name = slot.load()) {
      ::unlink(name);
    }
  }
}

// The call blocks while the disk's queue is full, so it has a thread of its own. Errors are left for `fsync` to report.
WriteBack::WriteBack(int descriptor)
    : thread_([descriptor](const std::stop_token& stop) {
        while (!stop.stop_requested() && ::sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE) == 0) {
          std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
      }) {}

}  // namespace restride::files
