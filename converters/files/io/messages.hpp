#pragma once

#include <cerrno>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "restride/error.hpp"

namespace restride::files {

/// A Python tuple: `()`, `(5,)` or `(2, 3)`.
[[nodiscard]] std::string shape_text(std::span<const std::int64_t> shape);

/// `'name'`, printable.
[[nodiscard]] std::string in_quotes(std::string_view name);

/// `'a', 'b', 'c' and 5 more`, printable.
[[nodiscard]] std::string names_text(std::span<const std::string> names);

/// `text` from a file, with control characters and bytes that are not UTF-8 written as `\xNN`, fit for a terminal.
[[nodiscard]] std::string printable(std::string_view text);

/// `a, b, c and 5 more`, printable.
[[nodiscard]] std::string short_list(const std::vector<std::string>& names);

/// An `io` error whose cause the operating system has a number for.
class SystemError : public Error {
 public:
  SystemError(int number, const std::string& message) : Error(ErrorCode::io, message), number_(number) {}

  /// A value of `errno`.
  [[nodiscard]] int number() const noexcept { return number_; }

 private:
  int number_;
};

/// `cannot ACTION PATH: REASON`, from `errno`.
[[nodiscard]] inline SystemError io_error(const char* action, const std::string& path) {
  const int number = errno;
  return {number, std::string("cannot ") + action + " " + path + ": " + std::generic_category().message(number)};
}

[[nodiscard]] inline Error changed_error(const std::string& path) {
  return {ErrorCode::io, path + " changed while it was being read; try again once nothing is writing to it"};
}

/// Throws `error` with `prefix` before its message. It keeps its code, and its number if it has one.
[[noreturn]] inline void throw_prefixed(const std::string& prefix, const Error& error) {
  if (const auto* system = dynamic_cast<const SystemError*>(&error)) {
    throw SystemError(system->number(), prefix + error.what());
  }
  throw Error(error.code(), prefix + error.what());
}

/// Returns `read()`. An error that says only what is wrong with "it" gets `cannot read SUBJECT: ` in front.
template <class Read>
auto naming_errors(const std::string& subject, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with("cannot ")) {
      throw;
    }
    throw Error(error.code(), "cannot read " + subject + ": " + error.what());
  }
}

}  // namespace restride::files
