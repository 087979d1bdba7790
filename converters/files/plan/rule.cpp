#include "files/plan/rule.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "restride/error.hpp"

namespace restride::files {

Rule::Rule(std::string_view rule) : text(rule) {
  if (const std::size_t equals = rule.substr(0, rule.rfind("->")).rfind('='); equals != std::string_view::npos) {
    glob = rule.substr(0, equals);
    rule.remove_prefix(equals + 1);
  }
  try {
    static_cast<AxisRule&>(*this) = AxisRule(rule);
  } catch (const Error& error) {
    throw Error(ErrorCode::invalid_argument, option("rules") + " '" + text + "': " + error.what());
  }
}

namespace {

const char* bare(const std::string& text) { return text.c_str() + (text.starts_with('/') ? 1 : 0); }

std::string_view key_of(const std::string& text) {
  return std::string_view(text).substr(text.starts_with('/') ? 1 : 0);
}

}  // namespace

bool Names::has(const std::string& glob) const {
  for (std::size_t i = by_name_.size(); i < arrays_.size(); ++i) {
    by_name_.emplace(key_of(arrays_[i].name), i);
  }
  return by_name_.contains(key_of(glob));
}

std::vector<std::size_t> Names::matching(const std::string& glob) const {
  std::vector<std::size_t> found;
  // Every array is what a lone star means, even beside one of that name.
  if (glob != "*" && has(glob)) {
    const auto [first, last] = by_name_.equal_range(key_of(glob));
    std::transform(first, last, std::back_inserter(found), [](const auto& entry) { return entry.second; });
    return found;
  }
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    if (::fnmatch(bare(glob), bare(arrays_[i].name), 0) == 0) {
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
