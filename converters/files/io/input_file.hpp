#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <span>
#include <string>

#include "files/io/store.hpp"
#include "files/io/system.hpp"

namespace restride::files {

/// A regular file that is open for reading. It is never mapped, so a file that shrinks gives an error, not SIGBUS.
class InputFile final : public Store {
 public:
  /// `sibling_paths` says where siblings are that do not have their names yet.
  explicit InputFile(std::string path, std::map<std::string, std::string> sibling_paths = {});

  /// Shows `size` bytes of another open file, from `start`, under the name `path`.
  InputFile(std::string path, int descriptor, std::int64_t start, std::int64_t size);

  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() override;

  /// Opens the file `name` in this one's folder, for a format of several files. It lives as long as this one, and
  /// counts in `is_same_file` and `check_unchanged`. Throws `bad_file` if `name` is a path rather than a plain name.
  [[nodiscard]] const InputFile& sibling(const std::string& name) const;
  /// The same for a path within this one's folder. Throws `bad_file` if it could lead outside. There may be thousands,
  /// so such a file has no `descriptor`, and is opened for each read.
  [[nodiscard]] const InputFile& relative(const std::string& path) const;
  /// A file within this one, or a copy of such a file, which lives as long as this one does.
  [[nodiscard]] const InputFile& part(int descriptor, std::int64_t start, std::int64_t size) const {
    return parts_.emplace_back(path_, descriptor, start, size);
  }
  [[nodiscard]] const std::list<InputFile>& siblings() const noexcept { return siblings_; }

  [[nodiscard]] int descriptor() const noexcept { return descriptor_.get(); }
  [[nodiscard]] const std::string& path() const noexcept override { return path_; }
  /// The size when it was opened.
  [[nodiscard]] std::int64_t size() const noexcept { return status_.st_size; }

  /// Fills all of `buffer`, or throws.
  void read(std::int64_t offset, std::span<std::byte> buffer) const;
  /// Takes the advisory lock that writers of some formats respect, for as long as it is open. Returns false if a writer
  /// holds it, and true where the file system has no locks.
  [[nodiscard]] bool lock_for_reading() const;

  /// Up to `count` bytes: fewer where the file ends.
  [[nodiscard]] std::string peek(std::int64_t offset, std::int64_t count) const;

  [[nodiscard]] std::vector<std::string> keys() const override { return {""}; }
  [[nodiscard]] std::optional<std::int64_t> size_of(const std::string& key) const override {
    return key.empty() ? std::optional(size()) : std::nullopt;
  }
  void read_entry(const std::string& key, std::int64_t offset, std::span<std::byte> buffer) override;
  [[nodiscard]] bool is_same_file(const std::string& other) const override;
  void check_unchanged() const override;

 private:
  std::string path_;
  Descriptor descriptor_;
  struct stat status_{};
  std::int64_t start_ = 0;
  std::map<std::string, std::string> sibling_paths_;
  mutable std::list<InputFile> siblings_;
  mutable std::list<InputFile> parts_;
  mutable pid_t locked_by_ = 0;
};

/// The name of the member with which a zip archive starts. Empty for any other file.
[[nodiscard]] std::string first_zip_member(const InputFile& file);

/// Deflate cannot expand by more than this, which bounds what a header may promise.
inline constexpr std::int64_t max_deflate_ratio = 1032;

}  // namespace restride::files
