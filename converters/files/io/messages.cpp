#include "files/io/messages.hpp"

#include <algorithm>
#include <bit>

namespace restride::files {

std::string shape_text(std::span<const std::int64_t> shape) {
  std::string text = "(";
  for (std::size_t i = 0; i < shape.size(); ++i) {
    text += i == 0 ? "" : ", ";
    text += std::to_string(shape[i]);
  }
  return text + (shape.size() == 1 ? ",)" : ")");
}

std::string in_quotes(std::string_view name) { return std::string("'").append(printable(name)).append("'"); }

std::string names_text(std::span<const std::string> names) {
  constexpr std::size_t most = 12;
  std::string text;
  for (const std::string& name : names.first(std::min(names.size(), most))) {
    text += text.empty() ? "" : ", ";
    text += in_quotes(name);
  }
  return names.size() > most ? text + " and " + std::to_string(names.size() - most) + " more" : text;
}

namespace {

/// The embeddings, overrides and isolates U+202A to U+202E and U+2066 to U+2069, which can turn the rest of a line
/// round.
bool reorders_text(std::string_view character) {
  return (character >= "\xe2\x80\xaa" && character <= "\xe2\x80\xae") ||
         (character >= "\xe2\x81\xa6" && character <= "\xe2\x81\xa9");
}

}  // namespace

std::string printable(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
  std::string result;
  for (std::size_t i = 0; i < text.size();) {
    const unsigned lead = byte(i);
    const std::size_t length = std::max(std::countl_one(static_cast<unsigned char>(lead)), 1);
    // The second byte rules out the controls U+0080 to U+009F, surrogates, all past U+10FFFF, and overlong forms, which
    // a lenient terminal would decode to any control.
    const unsigned lowest = lead == 0xc2 || lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    const unsigned highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    bool plain = lead < 0x80 ? lead >= 0x20 && lead != 0x7f
                             : lead >= 0xc2 && lead <= 0xf4 && byte(i + 1) >= lowest && byte(i + 1) <= highest;
    for (std::size_t k = 1; k < length; ++k) {
      plain = plain && (byte(i + k) & 0xc0U) == 0x80;
    }
    if (plain && !reorders_text(text.substr(i, length))) {
      result += text.substr(i, length);
      i += length;
    } else {
      constexpr std::string_view digits = "0123456789abcdef";
      result += {'\\', 'x', digits[lead >> 4U], digits[lead & 15U]};
      ++i;
    }
  }
  return result;
}

std::string message_of(const Error& error) {
  std::string text;
  std::string_view rest = error.what();
  for (std::size_t end = 0;
       error.code() == ErrorCode::mismatch && (end = rest.find("\n  ")) != std::string_view::npos;) {
    text.append(printable(rest.substr(0, end))).append("\n");
    rest.remove_prefix(end + 1);
  }
  return text + printable(rest);
}

std::string short_list(const std::vector<std::string>& names) {
  constexpr std::size_t most = 6;
  std::string list;
  for (std::size_t i = 0; i < std::min(most, names.size()); ++i) {
    list.append(i == 0 ? "" : ", ").append(printable(names[i]));
  }
  return names.size() > most ? list + " and " + std::to_string(names.size() - most) + " more" : list;
}

namespace {

thread_local Spelling thread_spelling = Spelling::fields;

}  // namespace

Speaking::Speaking(Spelling spelling) noexcept : outer_(std::exchange(thread_spelling, spelling)) {}

Speaking::~Speaking() { thread_spelling = outer_; }

Spelling Speaking::current() noexcept { return thread_spelling; }

std::string option(std::string_view name) {
  std::string word(name);
  if (thread_spelling != Spelling::flags) {
    return '`' + word + (thread_spelling == Spelling::python && name == "force" ? "=True`" : "`");
  }
  std::ranges::replace(word, '_', '-');
  return "--" + (name == "source" ? "from" : name == "target" ? "to" : name == "rules" ? "rule" : word);
}

std::string option(std::string_view name, std::string_view value) {
  const std::string text(value);
  if (thread_spelling == Spelling::flags) {
    const bool needs_quotes = text.find_first_of("[(*") != std::string::npos;
    return option(name) + ' ' + (needs_quotes ? '\'' + text + '\'' : text);
  }
  return '`' + std::string(name) + '=' + (name == "shape" ? '(' + text + ')' : '"' + text + '"') + '`';
}

std::string inspect_call() {
  return thread_spelling == Spelling::flags    ? "`restride inspect`"
         : thread_spelling == Spelling::python ? "`restride.inspect`"
                                               : "`inspect`";
}

}  // namespace restride::files
