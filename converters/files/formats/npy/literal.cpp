#include "files/formats/npy/literal.hpp"

#include <bit>
#include <charconv>

#include "restride/error.hpp"

namespace restride::files::npy {
namespace {

using Kind = Literal::Kind;

constexpr int max_depth = 64;
constexpr std::uint32_t max_code_point = 0x10ffff;

void append_escaped(std::string& text, std::uint32_t point) {
  if (point >= ' ' && point <= '~' && point != '\'' && point != '\\') {
    text += static_cast<char>(point);
    return;
  }
  const bool wide = point > 0xffff;
  text += wide ? "\\U" : "\\u";
  for (int shift = wide ? 28 : 12; shift >= 0; shift -= 4) {
    text += "0123456789abcdef"[(point >> shift) & 15U];
  }
}

class Parser {
 public:
  Parser(std::string_view source, Encoding encoding) : rest_(source), size_(source.size()), encoding_(encoding) {}

  Literal whole() {
    Literal result = value(0);
    skip_space();
    if (!rest_.empty()) {
      fail(rest_.front() == '\0' ? "spaces as padding, not NUL bytes" : "nothing more");
    }
    return result;
  }

 private:
  [[noreturn]] void fail(const std::string& expected) const {
    throw Error(ErrorCode::bad_file, "its header is malformed: expected " + expected + " at character " +
                                         std::to_string(size_ - rest_.size()));
  }

  void skip_space() {
    while (!rest_.empty() && std::string_view(" \t\r\n\f").find(rest_.front()) != std::string_view::npos) {
      rest_.remove_prefix(1);
    }
  }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) {
      return false;
    }
    rest_.remove_prefix(token.size());
    return true;
  }

  unsigned char next() {
    if (rest_.empty()) {
      fail("a closing quote");
    }
    const char byte = rest_.front();
    rest_.remove_prefix(1);
    return static_cast<unsigned char>(byte);
  }

  Literal value(int depth) {
    if (depth > max_depth) {
      fail("at most " + std::to_string(max_depth) + " levels of brackets");
    }
    if (accept("(")) {
      return sequence(Kind::tuple, ")", depth);
    }
    if (accept("[")) {
      return sequence(Kind::list, "]", depth);
    }
    if (accept("{")) {
      return sequence(Kind::dict, "}", depth);
    }
    if (accept("'") || accept("u'")) {
      return string('\'');
    }
    if (accept("\"") || accept("u\"")) {
      return string('"');
    }
    if (accept("True")) {
      return {.kind = Kind::boolean, .number = 1};
    }
    if (accept("False")) {
      return {.kind = Kind::boolean};
    }
    if (accept("None")) {
      return {};
    }
    return integer();
  }

  Literal sequence(Kind kind, const std::string& close, int depth) {
    Literal result{.kind = kind};
    while (!accept(close)) {
      result.items.push_back(value(depth + 1));
      if (kind == Kind::dict) {
        if (!accept(":")) {
          fail("':'");
        }
        result.items.push_back(value(depth + 1));
      }
      if (!accept(",")) {
        if (!accept(close)) {
          fail("',' or '" + close + "'");
        }
        // Without a comma, parentheses only group.
        return kind == Kind::tuple && result.items.size() == 1 ? result.items.front() : result;
      }
    }
    return result;
  }

  Literal integer() {
    Literal result{.kind = Kind::integer};
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), result.number);
    if (error != std::errc{}) {
      fail(error == std::errc::result_out_of_range ? "an integer that fits in 64 bits" : "a Python literal");
    }
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");
    return result;
  }

  Literal string(unsigned char quote) {
    Literal result{.kind = Kind::string};
    for (unsigned char byte = next(); byte != quote; byte = next()) {
      std::uint32_t point = byte;
      if (byte == '\\') {
        point = escape();
      } else if (byte >= 0x80 && encoding_ == Encoding::utf8) {
        point = multibyte(byte);
      }
      if (point > max_code_point) {
        fail("a Unicode character");
      }
      append_escaped(result.text, point);
    }
    return result;
  }

  /// Takes the escapes that Python's `repr` writes.
  std::uint32_t escape() {
    const unsigned char letter = next();
    switch (letter) {
      case 'n':
        return '\n';
      case 'r':
        return '\r';
      case 't':
        return '\t';
      case 'x':
        return hexadecimal(2);
      case 'u':
        return hexadecimal(4);
      case 'U':
        return hexadecimal(8);
      case '\\':
      case '\'':
      case '"':
        return letter;
      default:
        fail("a known escape");
    }
  }

  std::uint32_t hexadecimal(std::size_t count) {
    const std::string_view digits = rest_.substr(0, count);
    const char* end = digits.data() + digits.size();
    std::uint32_t point = 0;
    if (digits.size() != count || std::from_chars(end - count, end, point, 16).ptr != end) {
      fail(std::to_string(count) + " hexadecimal digits");
    }
    rest_.remove_prefix(count);
    return point;
  }

  std::uint32_t multibyte(unsigned char first) {
    const int length = std::countl_one(first);
    if (length < 2 || length > 4) {
      fail("UTF-8");
    }
    std::uint32_t point = first & (0x7fU >> length);
    for (int i = 1; i < length; ++i) {
      const unsigned char byte = next();
      if (std::countl_one(byte) != 1) {
        fail("UTF-8");
      }
      point = (point << 6U) | (byte & 0x3fU);
    }
    return point;
  }

  std::string_view rest_;
  std::size_t size_;
  Encoding encoding_;
};

std::string join(const Literal& sequence) {
  std::string text;
  for (std::size_t i = 0; i < sequence.items.size(); ++i) {
    if (i > 0) {
      text += sequence.kind == Kind::dict && i % 2 == 1 ? ": " : ", ";
    }
    text += sequence.items[i].to_string();
  }
  return text;
}

}  // namespace

std::string Literal::to_string() const {
  switch (kind) {
    case Kind::boolean:
      return number != 0 ? "True" : "False";
    case Kind::integer:
      return std::to_string(number);
    case Kind::string:
      return '\'' + text + '\'';
    case Kind::tuple:
      return '(' + join(*this) + (items.size() == 1 ? ",)" : ")");
    case Kind::list:
      return '[' + join(*this) + ']';
    case Kind::dict:
      return '{' + join(*this) + '}';
    case Kind::none:
      break;
  }
  return "None";
}

Literal parse_literal(std::string_view source, Encoding encoding) { return Parser(source, encoding).whole(); }

}  // namespace restride::files::npy
