#pragma once

#include <cerrno>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "restride/error.hpp"
#include "restride/files.hpp"

namespace restride::files {

/// A Python tuple: `()`, `(5,)` or `(2, 3)`.
[[nodiscard]] RESTRIDE_API std::string shape_text(std::span<const std::int64_t> shape);

/// `'name'`, printable.
[[nodiscard]] RESTRIDE_API std::string in_quotes(std::string_view name);

/// `'a', 'b', 'c' and 5 more`, printable.
[[nodiscard]] RESTRIDE_API std::string names_text(std::span<const std::string> names);

/// `text` from a file, with control characters and bytes that are not UTF-8 written as `\xNN`, fit for a terminal.
[[nodiscard]] RESTRIDE_API std::string printable(std::string_view text);

/// The message of `error`, printable. A `mismatch` may list things on indented lines.
[[nodiscard]] RESTRIDE_API std::string message_of(const Error& error);

/// `a, b, c and 5 more`, printable.
[[nodiscard]] std::string short_list(const std::vector<std::string>& names);

/// `cannot ACTION PATH: REASON`, from `errno`.
[[nodiscard]] inline SystemError io_error(const char* action, const std::string& path) {
  const int number = errno;
  return {number, std::string("cannot ") + action + " " + path + ": " + std::generic_category().message(number)};
}

[[nodiscard]] inline Error changed_error(const std::string& path) {
  return {ErrorCode::io, path + " changed while it was being read; try again once nothing is writing to it"};
}

inline void check_not_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) {
    throw Error(ErrorCode::cancelled, "the call was cancelled");
  }
}

/// Throws `error` with `prefix` before its message. It keeps its code, and its number if it has one.
[[noreturn]] inline void throw_prefixed(const std::string& prefix, const Error& error) {
  if (const auto* system = dynamic_cast<const SystemError*>(&error)) {
    throw SystemError(system->number(), prefix + error.what());
  }
  throw Error(error.code(), prefix + error.what());
}

/// While it lives, messages that this thread makes name options in the words of a call's caller.
class RESTRIDE_API Speaking {
 public:
  explicit Speaking(Spelling spelling) noexcept;
  Speaking(const Speaking&) = delete;
  Speaking& operator=(const Speaking&) = delete;
  ~Speaking();

  /// For a thread that takes over a part of the call.
  [[nodiscard]] static Spelling current() noexcept;

 private:
  Spelling outer_;
};

/// The option that is the field `name` of `ConvertOptions`, as the caller spells it: `source` or --from.
[[nodiscard]] std::string option(std::string_view name);
/// With a value, as the program takes it: `source="NHWC"` or --from NHWC.
[[nodiscard]] std::string option(std::string_view name, std::string_view value);
/// The call that shows what a file holds, as the caller spells it.
[[nodiscard]] std::string inspect_call();

/// Returns `read()`. An error that says only what is wrong with "it" gets `cannot read SUBJECT: ` in front.
template <class Read>
auto naming_errors(const std::string& subject, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with("cannot ")) {
      throw;
    }
    throw_prefixed("cannot read " + subject + ": ", error);
  }
}

/// Returns `action()`, and puts the name of an array, unless that is empty, in front of the message of any `Error`.
template <class Action>
auto naming(const std::string& array, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw_prefixed(array.empty() ? "" : in_quotes(array) + ": ", error);
  }
}

}  // namespace restride::files
