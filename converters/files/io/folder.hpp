#pragma once

#include <functional>
#include <memory>

#include "files/io/input_file.hpp"
#include "files/io/publishing.hpp"
#include "files/io/store.hpp"

namespace restride::files {

/// The regular files in a folder, at any depth. A key that could lead outside it is a `bad_file`.
class InputFolder final : public Store {
 public:
  explicit InputFolder(std::string path);

  [[nodiscard]] const std::string& path() const noexcept override { return path_; }
  [[nodiscard]] std::vector<std::string> keys() const override;
  [[nodiscard]] std::optional<std::int64_t> size_of(const std::string& key) const override;
  void read_entry(const std::string& key, std::int64_t offset, std::span<std::byte> buffer) override;
  [[nodiscard]] bool is_same_file(const std::string& other) const override;
  /// Counts from the first read or `watch`, so that merely looking at a folder does not walk it.
  void check_unchanged() const override;
  void watch();
  /// A hash of every file's name, size and modification time.
  [[nodiscard]] std::size_t fingerprint() const;

  /// Null if there is no such entry. Threads may call it at once.
  [[nodiscard]] std::unique_ptr<InputFile> open(const std::string& key) const;
  /// Calls `visit` with the name of each file or folder directly in the folder `key`, if there is one, until that
  /// returns false. Returns whether it never did.
  bool list(const std::string& key, const std::function<bool(const std::string&)>& visit) const;

 private:
  std::string path_;
  std::optional<std::size_t> fingerprint_;
};

/// A folder that appears whole or not at all, as an `OutputFile` does.
class OutputFolder {
 public:
  /// Under `Existing::replace`, whatever has the name will be removed: the caller checks that it is a store.
  OutputFolder(const std::string& path, Existing existing);

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] const std::string& temporary_path() const noexcept { return temporary_.path(); }

  /// Writes all of `bytes` into the entry `key`, which is made if need be. Threads may call it at once.
  void write(const std::string& key, std::int64_t offset, std::span<const std::byte> bytes);

  /// Flushes the entries to the disk and gives the folder its name. An old folder is swapped out in the same step, so
  /// replacing one fails on a file system that cannot do that.
  void publish();
  /// Instead moves each entry, whole, to its place in `folder`, to which other processes are adding theirs.
  void merge_into(const std::string& folder);
  /// Takes `folder`, with all that it holds, for this one while it is still empty.
  void adopt(const std::string& folder);

 private:
  void flush() const;

  std::string path_;
  TemporaryName temporary_;
  Existing existing_;
};

}  // namespace restride::files
