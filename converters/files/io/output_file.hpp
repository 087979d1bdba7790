#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <span>
#include <string>
#include <thread>
#include <utility>

#include "files/io/publishing.hpp"
#include "files/io/system.hpp"

namespace restride::files {

/// A file that appears whole or not at all. It is written under a temporary name beside `path`, and removed again
/// unless it is published. If `path` is a link, the link is replaced and the file behind it is left alone.
class OutputFile {
 public:
  /// The contents that this file would have if its siblings had other names, which are given by their real ones.
  using Listing = std::function<std::string(const std::map<std::string, std::string>&)>;

  /// Calls `check_output_path`, then creates the temporary file.
  OutputFile(std::string path, Existing existing);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  OutputFile(OutputFile&&) = delete;
  OutputFile& operator=(OutputFile&&) = delete;
  ~OutputFile() = default;

  /// Creates the file `name` in this one's folder, for a format of several files. It lives as long as this one, and
  /// is published just before it. Throws `bad_file` if `name` is a path rather than a plain name.
  [[nodiscard]] OutputFile& sibling(const std::string& name);
  [[nodiscard]] const std::list<OutputFile>& siblings() const noexcept { return siblings_; }
  /// A file with siblings needs this before it is published.
  void set_listing(Listing listing) { listing_ = std::move(listing); }

  /// The final name.
  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// For a library that opens files itself. It must write to this very file, not rename another over it.
  [[nodiscard]] const std::string& temporary_path() const noexcept { return temporary_.path(); }
  /// Open for reading and writing.
  [[nodiscard]] int descriptor() const noexcept { return descriptor_.get(); }

  /// Writes all of `bytes`, or throws.
  void write(std::int64_t offset, std::span<const std::byte> bytes);
  /// Flushes the contents to the disk and gives them the final name. Under `Existing::refuse` it throws if that name
  /// has been taken in the meantime. At every moment, that name and the siblings that it lists are all old or all new.
  void publish();

 private:
  void flush();
  void rename();

  void publish_with_siblings();
  void duplicate(const OutputFile& original);

  std::string path_;
  TemporaryName temporary_;
  Existing existing_;
  Descriptor descriptor_;
  std::list<OutputFile> siblings_;
  Listing listing_;
};

/// Throws if `path` is something other than a regular file, or exists under `Existing::refuse`.
void check_output_path(const std::string& path, Existing existing);

/// While it lives, the file's dirty pages go to the disk as they come, which leaves the final `fsync` little to do.
class WriteBack {
 public:
  explicit WriteBack(int descriptor);

 private:
  std::jthread thread_;
};

}  // namespace restride::files
