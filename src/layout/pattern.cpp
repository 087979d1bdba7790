#include "layout/pattern.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

#include "layout/message.hpp"

namespace restride {
namespace {

void parse_size(std::string_view item, AxisRule& rule) {
  std::int64_t size = -1;
  if (item.size() < 3 || item[1] != '=' || std::from_chars(item.begin() + 2, item.end(), size).ptr != item.end() ||
      size < 1) {
    throw Error(ErrorCode::invalid_argument, "'" + std::string(item) + "' is not a size such as H=7");
  }
  const char letter = detail::capital(item[0]);
  if (!rule.from.letters().contains(letter)) {
    throw Error(ErrorCode::invalid_argument,
                std::string("it gives a size for ") + letter + ", which its left side lacks");
  }
  if (!rule.sizes.emplace(letter, size).second) {
    throw Error(ErrorCode::invalid_argument, std::string("it gives two sizes for ") + letter);
  }
}

bool is_digit(char sign) { return sign >= '0' && sign <= '9'; }

/// As a Python identifier, with no underscore at either end. Whatever is not ASCII counts as a letter.
bool is_word(std::string_view name) {
  return !is_digit(name.front()) && name.front() != '_' && name.back() != '_' &&
         std::ranges::all_of(name, [](char sign) {
           const char letter = detail::capital(sign);
           return (letter >= 'A' && letter <= 'Z') || is_digit(sign) || sign == '_' ||
                  static_cast<unsigned char>(sign) > 127;
         });
}

/// A group as the rule's author wrote it, without its parentheses.
std::string spell(std::string_view group, const Words& words) {
  std::string text;
  for (const char symbol : group) {
    text += words.is_used() ? concat(text.empty() ? "" : " ", words.word(symbol)) : concat(symbol);
  }
  return text;
}

void check_splits(const AxisRule& rule) {
  for (const std::string& group : rule.from.groups()) {
    std::string unknown = group;
    std::erase_if(unknown, [&](char symbol) { return rule.sizes.contains(symbol); });
    if (unknown.size() > 1) {
      fail(ErrorCode::invalid_argument, "splitting (", spell(group, rule.words), ") needs the sizes of all its ",
           rule.words.is_used() ? "names but one; give them, as in "
                                : "letters but one; add them after a colon, as in :",
           spell(unknown.substr(unknown.size() - 1), rule.words), "=7");
    }
  }
}

}  // namespace

char Words::symbol(std::string_view word) {
  const auto place = std::ranges::find(words_, word) - words_.begin();
  if (place > 127) {
    fail(ErrorCode::invalid_argument, "it has more than 127 axes");
  }
  if (place == std::ssize(words_)) {
    words_.emplace_back(word);
  }
  return static_cast<char>(place);
}

Pattern::Pattern(std::string_view text, Words* words) {
  const auto require = [&](bool condition, const auto&... problem) {
    if (!condition) {
      fail(ErrorCode::invalid_argument, words != nullptr ? "the side '" : "the pattern '", text, "' ", problem...,
           "; write it like ", words != nullptr ? "'b c (h w)' or '... h w 1'" : "OIHW, OI-H-W or O(CHW)");
    }
  };
  const auto symbol_of = [&](std::string_view name) {
    if (words == nullptr) {
      const char letter = detail::capital(name[0]);
      require(letter >= 'A' && letter <= 'Z', "holds something other than letters, parentheses and minus signs");
      return std::string(1, letter);
    }
    if (std::ranges::all_of(name, is_digit)) {
      require(name.find_first_not_of('0') + 1 == name.size() && name.back() == '1', "has the number ", name,
              ", where only 1 can stand");
      return std::string();
    }
    require(name == "..." || is_word(name), "has '", name, "', which is no name");
    const char symbol = words->symbol(name);
    require(!contains(symbol), "has ", name, " twice");
    return std::string(1, symbol);
  };
  bool grouped = false;
  bool flip = false;
  for (std::string_view rest = text, token; !rest.empty(); rest.remove_prefix(token.size())) {
    token = rest.substr(0, words != nullptr ? std::max<std::size_t>(rest.find_first_of(" ()"), 1) : 1);
    const bool is_minus = token == "-" && words == nullptr;
    require(!flip || (!is_minus && token.find_first_of(" ()") != 0), "has a minus sign without a letter");
    if (is_minus) {
      flip = true;
    } else if (token == "(") {
      require(!std::exchange(grouped, true), "nests parentheses");
      groups_.emplace_back();
    } else if (token == ")") {
      require(std::exchange(grouped, false) && (words != nullptr || !groups_.back().empty()),
              words != nullptr ? "has unbalanced parentheses" : "has empty or unbalanced parentheses");
    } else if (token != " ") {
      const std::string symbol = symbol_of(token);
      (grouped ? groups_.back() : groups_.emplace_back()) += symbol;
      flipped_ += std::exchange(flip, false) ? symbol : "";
      grouped_ellipsis_ = grouped_ellipsis_ || (grouped && token == "...");
    }
  }
  require(!flip, "has a minus sign without a letter");
  require(!grouped, "has unbalanced parentheses");
  if (words == nullptr) {
    require(!groups_.empty(), "has no axes");
    letters_ = Axes(symbols());
  }
}

std::string Pattern::symbols() const { return std::accumulate(groups_.begin(), groups_.end(), std::string()); }

void Pattern::expand(std::string_view symbols) {
  auto group = std::ranges::find_if(
      groups_, [](const std::string& one) { return one.find(Words::ellipsis) != std::string::npos; });
  if (std::exchange(grouped_ellipsis_, false)) {
    group->replace(group->find(Words::ellipsis), 1, symbols);
    return;
  }
  group = groups_.erase(group);
  for (const char symbol : symbols) {
    group = groups_.emplace(group, 1, symbol) + 1;
  }
}

std::string Pattern::to_string() const {
  std::string text;
  for (const std::string& group : groups_) {
    text += group.size() > 1 ? "(" : "";
    for (const char letter : group) {
      text += flips(letter) ? "-" : "";
      text += letter;
    }
    text += group.size() > 1 ? ")" : "";
  }
  return text;
}

AxisRule::AxisRule(std::string_view text) {
  const std::size_t arrow = text.rfind("->");
  if (arrow == std::string_view::npos) {
    fail(ErrorCode::invalid_argument, "it has no arrow; write it like 'conv*.weight=OIHW->HWIO', in quotes");
  }
  const std::string_view right = text.substr(arrow + 2);
  from = Pattern(text.substr(0, arrow));
  std::size_t end = right.find(':');
  to = Pattern(right.substr(0, end));
  while (end != std::string_view::npos) {
    const std::size_t start = end + 1;
    end = right.find(',', start);
    std::string item(right.substr(start, end - start));
    std::erase(item, ' ');
    parse_size(item, *this);
  }
  check_splits(*this);
}

AxisRule::AxisRule(std::string_view text, const NamedSizes& named, std::size_t rank) {
  const std::size_t arrow = text.find("->");
  if (arrow == std::string_view::npos) {
    fail(ErrorCode::invalid_argument, "it has no arrow; write it like 'b h w c -> b c h w'");
  }
  from = Pattern(text.substr(0, arrow), &words);
  to = Pattern(text.substr(arrow + 2), &words);
  for (const char symbol : from.symbols() + to.symbols()) {
    if (from.contains(symbol) != to.contains(symbol)) {
      fail(ErrorCode::invalid_argument, "only its ", from.contains(symbol) ? "left" : "right", " side has ",
           words.word(symbol), "; both need the same names");
    }
  }
  if (from.groups_its_ellipsis()) {
    fail(ErrorCode::invalid_argument, "only its right side may have ... in parentheses");
  }
  const bool open = from.contains(Words::ellipsis);
  const std::size_t listed = from.rank() - (open ? 1 : 0);
  if (open ? rank < listed : rank != listed) {
    fail(ErrorCode::mismatch, "its left side has ", open ? "at least " : "", listed, " axes, and the array has ", rank);
  }
  for (const auto& [name, size] : named) {
    const char symbol = words.symbol(name);
    if (symbol == Words::ellipsis || !from.contains(symbol)) {
      fail(ErrorCode::invalid_argument, "a size is given for ", name, ", which it lacks");
    }
    if (size < 0) {
      fail(ErrorCode::invalid_argument, "the size of ", name, " is given as ", size,
           "; leave out the one that is to be worked out");
    }
    sizes[symbol] = size;
  }
  if (open) {
    std::string covered;
    for (std::size_t i = listed; i < rank; ++i) {
      covered += words.symbol(concat("...", i));
    }
    from.expand(covered);
    to.expand(covered);
  }
  check_splits(*this);
}

std::map<char, std::int64_t> AxisRule::extents_in(std::span<const std::int64_t> shape, std::string_view subject) const {
  std::map<char, std::int64_t> extents = sizes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::string& group = from.groups()[axis];
    std::int64_t given = 1;
    char unknown = 0;
    for (const char letter : group) {
      if (!sizes.contains(letter)) {
        unknown = letter;
      } else if (__builtin_mul_overflow(given, sizes.at(letter), &given)) {
        fail(ErrorCode::overflow, subject, " gives sizes for (", spell(group, words),
             ") whose product does not fit in 64 bits");
      }
    }
    if (unknown == 0 ? shape[axis] != given : given == 0 || shape[axis] % given != 0) {
      fail(ErrorCode::mismatch, subject, " does not fit the shape ", shape, ": (", spell(group, words), ") has extent ",
           shape[axis], ", and the sizes given multiply to ", given, "; correct them");
    }
    if (unknown != 0) {
      extents[unknown] = shape[axis] / given;
    }
  }
  for (const auto& [letter, extent] : extents) {
    if (extent != 1 && !to.contains(letter)) {
      fail(ErrorCode::mismatch, subject, " drops ", letter, ", which has extent ", extent, " in the shape ", shape,
           "; only an axis of extent 1 can go");
    }
  }
  return extents;
}

}  // namespace restride
