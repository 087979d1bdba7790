#pragma once

#include <string>
#include <string_view>

#include "layout/pattern.hpp"

namespace restride::files {

/// `GLOB=FROM->TO:SIZES`, as in `fc.weight=(HWC)O->O(CHW):H=7,W=7`. The glob and the sizes may be left out.
struct Rule : AxisRule {
  /// Throws `invalid_argument` if `rule` is malformed.
  explicit Rule(std::string_view rule);

  std::string text;
  std::string glob = "*";
};

/// Whether `name` is `glob` itself, or matches it as in the shell, where `*` also matches `/` and `.`. A slash at the
/// start of either is ignored.
[[nodiscard]] bool matches(const std::string& glob, const std::string& name);

}  // namespace restride::files
