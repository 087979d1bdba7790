#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "files/io/messages.hpp"

namespace restride::files {

/// Named ranges of bytes that are open for reading: a file, a folder or a zip archive. A key is a relative path with
/// slashes, and a file's one entry has the empty key. Use a store from one thread at a time.
class Store {
 public:
  virtual ~Store() = default;

  [[nodiscard]] virtual const std::string& path() const noexcept = 0;
  /// Sorted.
  [[nodiscard]] virtual std::vector<std::string> keys() const = 0;
  /// Empty if there is no such entry.
  [[nodiscard]] virtual std::optional<std::int64_t> size_of(const std::string& key) const = 0;
  /// Fills all of `buffer`, or throws.
  virtual void read_entry(const std::string& key, std::int64_t offset, std::span<std::byte> buffer) = 0;

  /// Whether `other` names this store or a part of it, through any kind of link.
  [[nodiscard]] virtual bool is_same_file(const std::string& other) const = 0;
  /// Throws if a size or a modification time has changed since it was opened.
  virtual void check_unchanged() const = 0;

 protected:
  /// Throws `bad_file` unless the entry exists and has these bytes.
  void check_entry(const std::string& key, std::int64_t offset, std::int64_t count) const {
    const std::optional<std::int64_t> size = size_of(key);
    if (!size || offset < 0 || count > *size - offset) {
      throw Error(ErrorCode::bad_file,
                  "cannot read " + path() + ": its entry " + in_quotes(key) + (size ? " is truncated" : " is missing"));
    }
  }
};

}  // namespace restride::files
