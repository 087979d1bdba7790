#include "files/io/publishing.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <random>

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

/// Removes the folder `name` in `parent` with all that it holds, by calls that a signal handler may make.
bool remove_folder(int parent, const char* name) noexcept {
  const Descriptor folder(::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  alignas(dirent64) std::array<char, 1024> entries{};
  for (ssize_t size = 0; (size = ::syscall(SYS_getdents64, folder.get(), entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      const char* member = entry->d_name;
      if (std::string_view(member) != "." && std::string_view(member) != ".." &&
          ::unlinkat(folder.get(), member, 0) != 0) {
        remove_folder(folder.get(), member);
      }
      at += entry->d_reclen;
    }
  }
  return ::unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

void remove_name(const char* path) noexcept {
  if (::unlink(path) != 0 && errno == EISDIR) {
    // Under a signal handler, other threads go on adding the entries that they have at hand.
    for (int round = 0; round < 1000 && !remove_folder(AT_FDCWD, path) && errno == ENOTEMPTY;) {
      ++round;
    }
  }
}

}  // namespace

TemporaryName::TemporaryName(const std::string& output) {
  // The final name is no part of this one, as it may already be as long as a name can be.
  std::random_device random;
  path_ = directory_of(output) + ".restride-" + std::to_string(random()) + "-" + std::to_string(random()) + ".tmp";
  exchange_name(nullptr, path_.c_str());
}

TemporaryName::~TemporaryName() {
  if (!path_.empty()) {
    remove_name(path_.c_str());
    forget();
  }
}

void TemporaryName::forget() noexcept {
  exchange_name(path_.c_str(), nullptr);
  path_.clear();
}

void remove_temporary_files() noexcept {
  for (const auto& slot : temporary_names) {
    if (const char* name = slot.load()) {
      remove_name(name);
    }
  }
}

void check_name(const std::string& path, Existing existing) {
  struct stat status{};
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

SystemError exists_error(const std::string& path) {
  return {EEXIST, path + " already exists; pass " + option("force") + " to replace it, or choose another name"};
}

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

void flush_folder_of(const std::string& path) {
  const Descriptor directory(::open(directory_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (directory.is_open()) {
    ::fsync(directory.get());
  }
}

}  // namespace restride::files
