#include "files/io/system.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>

namespace restride::files {

std::string directory_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

std::string without_closing_slash(std::string path) {
  path.erase(std::max<std::size_t>(path.find_last_not_of('/') + 1, path.empty() ? 0 : 1));
  return path;
}

std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string sibling_path(const std::string& path, const std::string& name) {
  if (name.empty() || name == "." || name == ".." || name.find('/') != std::string::npos || printable(name) != name) {
    throw Error(ErrorCode::bad_file,
                path + " refers to '" + printable(name) + "', which is not the name of a file in the same folder");
  }
  return directory_of(path) + name;
}

void write_all(const Descriptor& file, std::int64_t offset, std::span<const std::byte> bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(file.get(), bytes.data(), bytes.size(), offset);
    if (count > 0) {
      offset += count;
      bytes = bytes.subspan(static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EINTR) {
      throw io_error("write", name);
    }
  }
}

void flush_and_close(Descriptor& file, const std::string& name) {
  // EINVAL means that the file system has nothing like fsync.
  if ((::fsync(file.get()) != 0 && errno != EINVAL) || !file.close()) {
    throw io_error("write", name);
  }
}

Descriptor open_nameless(const std::string& folder, const std::string& name) {
  Descriptor file(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (!file.is_open()) {
    // Not every file system has O_TMPFILE.
    std::string path = folder + ".restride-XXXXXX";
    file = Descriptor(::mkostemp(path.data(), O_CLOEXEC));
    if (!file.is_open()) {
      throw io_error("create", name);
    }
    ::unlink(path.c_str());
  }
  return file;
}

void check_path(const std::string& path) {
  if (path.find('\0') != std::string::npos) {
    throw Error(ErrorCode::invalid_argument, "the path " + in_quotes(path) + " holds a null byte");
  }
}

std::atomic<const char*>& fragile_library() noexcept {
  static std::atomic<const char*> name = nullptr;
  return name;
}

}  // namespace restride::files
