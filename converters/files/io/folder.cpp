#include "files/io/folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "files/io/workers.hpp"

namespace restride::files {
namespace {

namespace fs = std::filesystem;

/// Up to this many files and folders are flushed one by one. For more, one flush of the file system is quicker, though
/// it waits for what other programs have written too.
constexpr std::size_t most_single_flushes = 4096;
/// An entry of this size starts on its way to the disk at once.
constexpr std::size_t early_write_back_bytes = std::size_t{64} << 10;

/// Makes the folders on the way to `key`, but never `root` itself: once that is removed, nothing may bring it back.
void make_parents(const std::string& root, const std::string& key) {
  for (std::size_t slash = key.find('/'); slash != std::string::npos; slash = key.find('/', slash + 1)) {
    ::mkdir((root + '/' + key.substr(0, slash)).c_str(), 0777);  // Using it reports a failure.
  }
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
  watch();
  check_entry(key, offset, std::ssize(buffer));
  InputFile(entry_path(path_, key, path_)).read(offset, buffer);
}

void InputFolder::watch() {
  if (!fingerprint_) {
    fingerprint_ = fingerprint();
  }
}

std::unique_ptr<InputFile> InputFolder::open(const std::string& key) const {
  const std::string path = entry_path(path_, key, path_);
  // A link that leads nowhere, as to a file that was never fetched, must not pass for an entry that was never written.
  struct stat status{};
  const bool is_absent = ::lstat(path.c_str(), &status) != 0 && (errno == ENOENT || errno == ENOTDIR);
  return is_absent ? nullptr : std::make_unique<InputFile>(path);
}

bool InputFolder::list(const std::string& key, const std::function<bool(const std::string&)>& visit) const {
  const std::string folder = key.empty() ? path_ : entry_path(path_, key, path_);
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    if (!visit(at->path().filename().string())) {
      return false;
    }
  }
  if (error && error.value() != ENOENT && error.value() != ENOTDIR) {
    throw SystemError(error.value(), "cannot list " + folder + ": " + error.message());
  }
  return true;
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
  const auto open = [&] { return Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)); };
  Descriptor file = open();
  if (!file.is_open() && errno == ENOENT) {
    make_parents(temporary_path(), key);
    file = open();
  }
  if (!file.is_open()) {
    throw io_error("create", name);
  }
  write_all(file, offset, bytes, name);
  if (bytes.size() >= early_write_back_bytes) {
    ::sync_file_range(file.get(), offset, std::ssize(bytes), SYNC_FILE_RANGE_WRITE);
  }
  if (!file.close()) {
    throw io_error("write", name);
  }
}

void OutputFolder::flush() const {
  std::vector<std::string> paths{temporary_path()};
  std::error_code error;
  for (fs::recursive_directory_iterator at(temporary_path(), error), end;
       !error && at != end && paths.size() <= most_single_flushes; at.increment(error)) {
    paths.push_back(at->path().string());
  }
  const bool is_many = error || paths.size() > most_single_flushes;
  // The threads only wait for the disk, which takes their requests together.
  for_each_parallel(is_many ? 1 : std::ssize(paths), 16, [&](std::int64_t item, int /*worker*/) {
    const Descriptor file(::open(paths[item].c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.is_open() || ((is_many ? ::syncfs : ::fsync)(file.get()) != 0 && errno != EINVAL)) {
      throw io_error("write", path_);
    }
  });
}

void OutputFolder::merge_into(const std::string& folder) {
  flush();
  for (const std::string& key : InputFolder(temporary_path()).keys()) {
    make_parents(folder, key);
    if (::rename((temporary_path() + '/' + key).c_str(), (folder + '/' + key).c_str()) != 0) {
      throw io_error("create", folder + '/' + key);
    }
  }
}

void OutputFolder::adopt(const std::string& folder) {
  if (::rename(folder.c_str(), temporary_path().c_str()) != 0) {
    throw io_error("create", path_);
  }
}

void OutputFolder::publish() {
  const char* from = temporary_path().c_str();
  flush();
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
