#include "files/io/folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "files/io/input_file.hpp"

namespace restride::files {
namespace {

namespace fs = std::filesystem;

std::string without_closing_slash(std::string path) {
  path.erase(std::max<std::size_t>(path.find_last_not_of('/') + 1, path.empty() ? 0 : 1));
  return path;
}

/// Keys come from files, so none may lead elsewhere.
std::string entry_path(const std::string& folder, const std::string& key, const std::string& store) {
  const std::string parts = '/' + key + '/';
  if (parts.find("//") != std::string::npos || parts.find("/../") != std::string::npos ||
      key.find('\0') != std::string::npos) {
    throw Error(ErrorCode::bad_file, store + " refers to " + in_quotes(key) + ", which is not a path inside it");
  }
  return folder + '/' + key;
}

void for_each_file(const std::string& folder,
                   const std::function<void(const std::string&, const struct stat&)>& visit) {
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    struct stat status{};
    if (::stat(at->path().c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      visit(at->path().lexically_relative(folder).string(), status);
    }
  }
  if (error) {
    throw SystemError(error.value(), "cannot list " + folder + ": " + error.message());
  }
}

}  // namespace

InputFolder::InputFolder(std::string path) : path_(without_closing_slash(std::move(path))) {
  if (!Descriptor(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).is_open()) {
    throw io_error("open", path_);
  }
}

std::vector<std::string> InputFolder::keys() const {
  std::vector<std::string> keys;
  for_each_file(path_, [&](const std::string& key, const struct stat& /*status*/) { keys.push_back(key); });
  std::ranges::sort(keys);
  return keys;
}

std::optional<std::int64_t> InputFolder::size_of(const std::string& key) const {
  const std::string path = entry_path(path_, key, path_);
  struct stat status{};
  // An entry that cannot be looked at must not pass for one that was never written.
  if (::stat(path.c_str(), &status) != 0 && errno != ENOENT && errno != ENOTDIR) {
    throw io_error("read", path);
  }
  return S_ISREG(status.st_mode) ? std::optional<std::int64_t>(status.st_size) : std::nullopt;
}

void InputFolder::read_entry(const std::string& key, std::int64_t offset, std::span<std::byte> buffer) {
  if (!fingerprint_) {
    fingerprint_ = fingerprint();
  }
  check_entry(key, offset, std::ssize(buffer));
  InputFile(entry_path(path_, key, path_)).read(offset, buffer);
}

bool InputFolder::is_same_file(const std::string& other) const {
  std::error_code ignored;
  for (fs::path path = fs::weakly_canonical(fs::absolute(other, ignored), ignored); path.has_relative_path();
       path = path.parent_path()) {
    if (fs::equivalent(path, path_, ignored)) {
      return true;
    }
  }
  return false;
}

std::size_t InputFolder::fingerprint() const {
  std::size_t sum = 0;
  for_each_file(path_, [&](const std::string& key, const struct stat& status) {
    sum +=
        std::hash<std::string>()(key + ' ' + std::to_string(status.st_size) + ' ' +
                                 std::to_string(status.st_mtim.tv_sec) + ' ' + std::to_string(status.st_mtim.tv_nsec));
  });
  return sum;
}

void InputFolder::check_unchanged() const {
  if (fingerprint_ && *fingerprint_ != fingerprint()) {
    throw changed_error(path_);
  }
}

OutputFolder::OutputFolder(const std::string& path, Existing existing)
    : path_(without_closing_slash(path)), temporary_(path_), existing_(existing) {
  check_name(path_, existing_);
  if (::mkdir(temporary_path().c_str(), 0777) != 0) {
    throw io_error("create", path_);
  }
}

void OutputFolder::write(const std::string& key, std::int64_t offset, std::span<const std::byte> bytes) {
  const std::string path = entry_path(temporary_path(), key, path_);
  const std::string name = path_ + '/' + key;
  std::error_code ignored;  // Opening the entry reports it.
  fs::create_directories(directory_of(path), ignored);
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (!file.is_open()) {
    throw io_error("create", name);
  }
  write_all(file, offset, bytes, name);
  if (!file.close()) {
    throw io_error("write", name);
  }
}

void OutputFolder::publish() {
  const char* from = temporary_path().c_str();
  // One flush of the file system is far quicker than one for each of many small entries.
  if (const Descriptor folder(::open(from, O_RDONLY | O_DIRECTORY | O_CLOEXEC)); ::syncfs(folder.get()) != 0) {
    throw io_error("write", path_);
  }
  if (rename_new(from, path_.c_str()) == 0) {
    temporary_.forget();
  } else if (errno == EEXIST && existing_ == Existing::refuse) {
    throw exists_error(path_);
  } else if (errno != EEXIST || ::renameat2(AT_FDCWD, from, AT_FDCWD, path_.c_str(), RENAME_EXCHANGE) != 0) {
    throw io_error("replace", path_);
  }
  flush_folder_of(path_);  // An old folder now has the temporary name, and goes with it.
}

}  // namespace restride::files
