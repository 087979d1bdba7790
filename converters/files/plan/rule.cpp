#include "files/plan/rule.hpp"

#include <fnmatch.h>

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
    throw Error(ErrorCode::invalid_argument, "--rule '" + text + "': " + error.what());
  }
}

bool matches(const std::string& glob, const std::string& name) {
  const auto bare = [](const std::string& text) { return text.c_str() + (text.starts_with('/') ? 1 : 0); };
  return std::string_view(bare(glob)) == bare(name) || ::fnmatch(bare(glob), bare(name), 0) == 0;
}

}  // namespace restride::files
