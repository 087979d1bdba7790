#pragma once

#include <unistd.h>

#include <atomic>
#include <string>
#include <utility>

#include "files/io/messages.hpp"

namespace restride::files {

/// Owns a POSIX file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) noexcept : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  [[nodiscard]] int get() const noexcept { return number_; }
  [[nodiscard]] bool is_open() const noexcept { return number_ >= 0; }
  /// Returns false and sets `errno` on failure. Network file systems report failed writes only here.
  bool close() noexcept { return !is_open() || ::close(std::exchange(number_, -1)) == 0; }

 private:
  int number_;
};

// Errors call the file `name`.
void write_all(const Descriptor& file, std::int64_t offset, std::span<const std::byte> bytes, const std::string& name);
void flush_and_close(Descriptor& file, const std::string& name);
/// A new file in `folder`, which has its closing slash. It has no name, and goes when the process does.
[[nodiscard]] Descriptor open_nameless(const std::string& folder, const std::string& name);

/// With its closing slash.
[[nodiscard]] std::string directory_of(const std::string& path);

[[nodiscard]] std::string without_closing_slash(std::string path);

/// All after the last slash.
[[nodiscard]] std::string name_of(const std::string& path);

/// The file `name` beside `path`. Names come from files, so it throws `bad_file` for one that could lead elsewhere.
[[nodiscard]] std::string sibling_path(const std::string& path, const std::string& name);

/// Throws for a null byte, at which the system would cut the path short.
void check_path(const std::string& path);

/// The name of a library that is at work on a file and is known to crash on damaged ones, or null. For a signal
/// handler.
[[nodiscard]] RESTRIDE_API std::atomic<const char*>& fragile_library() noexcept;

}  // namespace restride::files
