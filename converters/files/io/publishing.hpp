#pragma once

#include <string>

#include "files/io/messages.hpp"

// An output is written under a temporary name beside its own, and renamed once it is whole.
namespace restride::files {

enum class Existing { refuse, replace };

/// A fresh name in the folder of an output. The file or folder that has it is removed with this object.
class TemporaryName {
 public:
  explicit TemporaryName(const std::string& output);
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  ~TemporaryName();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// For when nothing has the name any more.
  void forget() noexcept;

 private:
  std::string path_;
};

/// Throws if nothing can be created at `path`, or if something is there under `Existing::refuse`.
void check_name(const std::string& path, Existing existing);
[[nodiscard]] SystemError exists_error(const std::string& path);
/// `rename`, but it fails with EEXIST rather than replace anything.
int rename_new(const char* from, const char* to);
/// Makes the names in the folder of `path` survive a power cut, where the folder allows it.
void flush_folder_of(const std::string& path);

}  // namespace restride::files
