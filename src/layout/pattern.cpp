#include "layout/pattern.hpp"

#include <algorithm>
#include <charconv>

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

}  // namespace

Pattern::Pattern(std::string_view text) {
  const auto require = [&](bool condition, const char* problem) {
    if (!condition) {
      throw Error(ErrorCode::invalid_argument,
                  "the pattern '" + std::string(text) + "' " + problem + "; write it like OIHW, OI-H-W or O(CHW)");
    }
  };
  std::string letters;
  bool grouped = false;
  bool flip = false;
  for (const char symbol : text) {
    const char letter = detail::capital(symbol);
    if (letter >= 'A' && letter <= 'Z') {
      if (!grouped) {
        groups_.emplace_back();
      }
      groups_.back() += letter;
      letters += letter;
      flipped_.append(flip ? 1 : 0, letter);
      flip = false;
      continue;
    }
    require(!flip, "has a minus sign without a letter");
    if (symbol == '-') {
      flip = true;
    } else if (symbol == '(') {
      require(!grouped, "nests parentheses");
      grouped = true;
      groups_.emplace_back();
    } else if (symbol == ')') {
      require(grouped && !groups_.back().empty(), "has empty or unbalanced parentheses");
      grouped = false;
    } else {
      require(symbol == ' ', "holds something other than letters, parentheses and minus signs");
    }
  }
  require(!flip, "has a minus sign without a letter");
  require(!grouped, "has unbalanced parentheses");
  require(!letters.empty(), "has no axes");
  letters_ = Axes(letters);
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
  for (const std::string& group : from.groups()) {
    if (std::ranges::count_if(group, [&](char letter) { return !sizes.contains(letter); }) > 1) {
      throw Error(ErrorCode::invalid_argument,
                  "splitting (" + group +
                      ") needs the sizes of all its letters but one; add them after a colon, as in :" + group.back() +
                      "=7");
    }
  }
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
        fail(ErrorCode::overflow, subject, " gives sizes for (", group, ") whose product does not fit in 64 bits");
      }
    }
    if (unknown == 0 ? shape[axis] != given : shape[axis] % given != 0) {
      fail(ErrorCode::mismatch, subject, " does not fit the shape ", shape, ": (", group, ") has extent ", shape[axis],
           ", and the sizes given multiply to ", given, "; correct them");
    }
    if (unknown != 0) {
      extents[unknown] = shape[axis] / given;
    }
  }
  for (const auto& [letter, extent] : extents) {
    if (extent != 1 && !to.letters().contains(letter)) {
      fail(ErrorCode::mismatch, subject, " drops ", letter, ", which has extent ", extent, " in the shape ", shape,
           "; only an axis of extent 1 can go");
    }
  }
  return extents;
}

}  // namespace restride
