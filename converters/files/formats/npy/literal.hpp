#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace restride::files::npy {

/// A Python literal, of the kinds that occur in .npy headers.
struct Literal {
  enum class Kind : std::uint8_t { none, boolean, integer, string, tuple, list, dict };

  Kind kind = Kind::none;
  std::int64_t number = 0;  ///< Of an integer or a boolean.
  /// Of a string, in ASCII and without quotes. Quotes, backslashes and all that is not printable ASCII are escaped as
  /// Python reads them, so equal strings have equal text, and a header that is made from it needs no encoding.
  std::string text{};
  std::vector<Literal> items{};  ///< In a dict, keys and values take turns.

  /// ASCII source that Python evaluates to this value.
  [[nodiscard]] std::string to_string() const;
};

enum class Encoding : std::uint8_t { latin1, utf8 };

/// Parses one literal with white space around it. It takes Python 2's `2L` and `u'x'` too. Throws `bad_file`.
[[nodiscard]] Literal parse_literal(std::string_view source, Encoding encoding);

}  // namespace restride::files::npy
