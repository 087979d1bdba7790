// Publishes a file together with the siblings that it lists. Only one rename is atomic, so while old siblings are
// being replaced, the listing that has the name leads to other names of the new ones:
//
//   1. each new sibling also gets an interim name   the old listing, and the old siblings
//   2. a listing of those names replaces the old    from here on, the new siblings
//   3. the siblings get their real names
//   4. the real listing replaces the interim one
//   5. the interim names are removed
//
// The interim names are hard links, or copies where the file system has none. All siblings are finished before the
// first gets a name, and without old ones, the listing simply gets its name last.
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <optional>
#include <random>
#include <vector>

#include "files/io/input_file.hpp"
#include "files/io/output_file.hpp"
#include "files/io/system.hpp"

namespace restride::files {
namespace {

bool exists(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0;
}

/// While it lives, other runs wait to publish in this folder, if its file system has locks.
///
/// `flock` on a folder belongs to users, who guard jobs with it. The other kind of lock can only be shared on a folder,
/// so a run takes one, and steps back if it then sees another's.
class Turn {
 public:
  explicit Turn(const std::string& path)
      : folder_(::open(directory_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    while (lock(F_OFD_SETLK, F_RDLCK) == F_RDLCK && lock(F_OFD_GETLK, F_WRLCK) != F_UNLCK) {
      static_cast<void>(lock(F_OFD_SETLK, F_UNLCK));
      if (std::chrono::steady_clock::now() > deadline) {
        throw SystemError(
            EWOULDBLOCK, "cannot write " + path +
                             ": another run has been publishing shards in its folder for 30 s; resume or end that run");
      }
      ::usleep(1000 + std::random_device()() % 10'000);
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    // Closing is not enough if a child has been forked in the meantime.
    static_cast<void>(lock(F_OFD_SETLK, F_UNLCK));
    if (old_signals_) {
      ::pthread_sigmask(SIG_SETMASK, &*old_signals_, nullptr);
    }
  }

  /// Makes a request to stop wait too, so that it leaves no interim names.
  void hold_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      sigaddset(&signals, number);
    }
    ::pthread_sigmask(SIG_BLOCK, &signals, &old_signals_.emplace());
  }

 private:
  /// The type that the command leaves in its argument, or F_UNLCK if it fails.
  [[nodiscard]] short lock(int command, short type) const noexcept {
    struct flock range{};
    range.l_type = type;
    return ::fcntl(folder_.get(), command, &range) == 0 ? range.l_type : short{F_UNLCK};
  }

  Descriptor folder_;
  std::optional<sigset_t> old_signals_;
};

}  // namespace

/// Gives this file the contents of the flushed `original`: as a hard link, or where there are none, as a copy.
void OutputFile::duplicate(const OutputFile& original) {
  descriptor_.close();
  ::unlink(temporary_.path().c_str());
  if (::link(original.temporary_.path().c_str(), temporary_.path().c_str()) == 0) {
    return;
  }
  const InputFile source(original.temporary_.path());
  struct stat status{};
  if (::fstat(source.descriptor(), &status) == 0) {
    descriptor_ =
        Descriptor(::open(temporary_.path().c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0777U));
  }
  if (!descriptor_.is_open()) {
    throw io_error("create", path_);
  }
  constexpr std::int64_t step = std::int64_t{1} << 20;
  for (std::int64_t offset = 0; offset < source.size(); offset += step) {
    const std::string part = source.peek(offset, step);
    write(offset, std::as_bytes(std::span(part)));
  }
  flush();
}

void OutputFile::publish_with_siblings() {
  for (OutputFile& file : siblings_) {
    file.flush();
  }
  Turn turn(path_);
  std::list<OutputFile> interim;  // The siblings, then their listing.
  if (existing_ == Existing::replace && exists(path_) &&
      std::ranges::any_of(siblings_, [](const OutputFile& file) { return exists(file.path_); })) {
    const std::string prefix = "restride-interim-" + std::to_string(std::random_device()()) + "-";
    std::map<std::string, std::string> names;
    for (const OutputFile& file : siblings_) {
      // Some readers tell a format by the extension.
      const std::string name =
          prefix + std::to_string(names.size() + 1) + std::filesystem::path(file.path_).extension().string();
      names.emplace(name_of(file.path_), name);
      interim.emplace_back(sibling_path(path_, name), Existing::refuse).duplicate(file);
    }
    const std::string text = listing_(names);
    interim.emplace_back(path_, Existing::replace).write(0, std::as_bytes(std::span(text)));
    interim.back().flush();
  }

  turn.hold_signals();
  std::vector<std::string> unlisted;  // New names that no listing leads to.
  const auto give_name = [&](OutputFile& file) {
    if (file.path_ == path_) {
      // After a power cut too, a listing must neither come before its siblings, nor outlast them.
      flush_folder_of(path_);
      file.rename();
      unlisted.clear();
      flush_folder_of(path_);
      return;
    }
    const bool is_new = !exists(file.path_);
    file.rename();
    if (is_new) {
      unlisted.push_back(file.path_);
    }
  };
  try {
    std::ranges::for_each(interim, give_name);
    std::ranges::for_each(siblings_, give_name);
    give_name(*this);
  } catch (const Error&) {
    for (const std::string& path : unlisted) {
      ::unlink(path.c_str());
    }
    throw;
  }
  for (const OutputFile& file : interim) {
    if (file.path_ != path_) {
      ::unlink(file.path_.c_str());
    }
  }
}

}  // namespace restride::files
