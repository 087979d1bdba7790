#include "files/plan/rule.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "restride/error.hpp"

namespace restride::files {

std::string Step::subject(std::string_view name) const {
  return (place.empty() ? option(name) : place + ": " + std::string(name)) + " " + in_quotes(text);
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::vector<std::int64_t> numbers_in_brackets(std::string_view text) {
  std::vector<std::int64_t> numbers;
  for (bool more = text.starts_with('[') && text.ends_with(']'); more; more = text != "]") {
    const std::size_t end = std::min(text.find(',', 1), text.size() - 1);
    const std::string digits(trimmed(text.substr(1, end - 1)));
    if (digits.empty() || digits.size() > 9 || digits.find_first_not_of("0123456789") != std::string::npos) {
      return {};
    }
    numbers.push_back(std::stoll(digits));
    text.remove_prefix(end);
  }
  return numbers;
}

Rule::Rule(std::string_view rule, std::string place)
    : step{std::string(rule), std::move(place)},
      subject((step.place.empty() ? "" : step.place + ": ") + "the rule " + in_quotes(rule)) {
  if (const std::size_t equals = rule.substr(0, rule.rfind("->")).rfind('='); equals != std::string_view::npos) {
    glob = trimmed(rule.substr(0, equals));
    rule.remove_prefix(equals + 1);
  }
  try {
    std::string axes(rule);
    std::erase(axes, ' ');
    if (const std::size_t open = axes.find("=["); open != std::string::npos && open > 0) {
      const std::size_t length = std::min(axes.find(']', open), axes.size()) - open;
      reordered = detail::capital(axes[open - 1]);
      std::vector<std::int64_t> sorted = order = numbers_in_brackets(axes.substr(open + 1, length));
      std::ranges::sort(sorted);
      axes.replace(open + 1, length, std::to_string(order.size()));
      if (order.empty() || sorted.back() + 1 != std::ssize(order) ||
          std::ranges::adjacent_find(sorted) != sorted.end() || axes.find("=[") != std::string::npos) {
        throw Error(ErrorCode::invalid_argument,
                    "one letter may list its parts, each once and from 0, as in G=[1,0,2]");
      }
    }
    static_cast<AxisRule&>(*this) = AxisRule(axes);
  } catch (const Error& error) {
    throw Error(ErrorCode::invalid_argument, step.subject("rules") + ": " + error.what());
  }
}

bool Names::has(const std::string& glob) const {
  for (std::size_t i = by_name_.size(); i < arrays_.size(); ++i) {
    by_name_.emplace(without_root(arrays_[i].name), i);
  }
  return by_name_.contains(without_root(glob));
}

std::vector<std::size_t> Names::matching(const std::string& glob) const {
  std::vector<std::size_t> found;
  // Every array is what a lone star means, even beside one of that name.
  if (glob != "*" && has(glob)) {
    const auto [first, last] = by_name_.equal_range(without_root(glob));
    std::transform(first, last, std::back_inserter(found), [](const auto& entry) { return entry.second; });
    return found;
  }
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): both views end where their strings do.
    if (::fnmatch(without_root(glob).data(), without_root(arrays_[i].name).data(), 0) == 0) {
      found.push_back(i);
    }
  }
  return found;
}

std::vector<bool> Names::selected(const std::vector<std::string>& globs) const {
  std::vector<bool> result(arrays_.size(), globs.empty());
  for (const std::string& glob : globs) {
    const std::vector<std::size_t> found = matching(glob);
    if (found.empty()) {
      throw Error(ErrorCode::mismatch, option("select") + " " + in_quotes(glob) + " matches nothing; " + listing());
    }
    for (const std::size_t i : found) {
      result[i] = true;
    }
  }
  return result;
}

std::string Names::listing() const {
  constexpr std::size_t most = 8;
  std::string text = arrays_.empty() ? "the file has no arrays" : "the file has ";
  for (std::size_t i = 0; i < std::min(arrays_.size(), most); ++i) {
    text += i == 0 ? "" : ", ";
    text += in_quotes(arrays_[i].name) + " " + shape_text(arrays_[i].shape);
  }
  return text + (arrays_.size() > most ? " and more, which " + inspect_call() + " lists" : "");
}

}  // namespace restride::files
