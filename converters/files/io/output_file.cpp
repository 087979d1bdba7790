#include "files/io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <chrono>
#include <cstdio>
#include <utility>

#include "files/io/system.hpp"

namespace restride::files {

void check_output_path(const std::string& path, Existing existing) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    if (S_ISDIR(status.st_mode)) {
      throw SystemError(EISDIR, "cannot write " + path + ": it is a directory; name a regular file");
    }
    throw Error(ErrorCode::io, "cannot write " + path + ": it is a pipe or a device; name a regular file");
  }
  check_name(path, existing);
}

OutputFile::OutputFile(std::string path, Existing existing)
    : path_(std::move(path)), temporary_(path_), existing_(existing) {
  check_output_path(path_, existing_);
  struct stat old{};
  const bool replaces = ::lstat(path_.c_str(), &old) == 0 && S_ISREG(old.st_mode);
  const mode_t mode = replaces ? old.st_mode & 0777U : 0666U;

  descriptor_ = Descriptor(::open(temporary_.path().c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!descriptor_.is_open()) {
    throw io_error("create", path_);
  }
  if (replaces) {
    // Undoes the umask. Where that fails, the file is only more private than the old one.
    ::fchmod(descriptor_.get(), mode);
  }
}

void OutputFile::write(std::int64_t offset, std::span<const std::byte> bytes) {
  write_all(descriptor_, offset, bytes, path_);
}

OutputFile& OutputFile::sibling(const std::string& name) {
  return siblings_.emplace_back(sibling_path(path_, name), existing_);
}

void OutputFile::flush() { flush_and_close(descriptor_, path_); }

void OutputFile::rename() {
  const auto move = existing_ == Existing::replace ? ::rename : rename_new;
  if (move(temporary_.path().c_str(), path_.c_str()) != 0) {
    throw errno == EEXIST ? exists_error(path_) : io_error("create", path_);
  }
  temporary_.forget();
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

// The call blocks while the disk's queue is full, so it has a thread of its own. Errors are left for `fsync` to report.
WriteBack::WriteBack(int descriptor)
    : thread_([descriptor](const std::stop_token& stop) {
        while (!stop.stop_requested() && ::sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE) == 0) {
          std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
      }) {}

}  // namespace restride::files
