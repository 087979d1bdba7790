#pragma once

#include <map>
#include <string>
#include <vector>

#include "files/plan/rule.hpp"

namespace restride::files {

/// The steps of a recipe, in the file's order, by their field of `ConvertOptions`.
using Recipe = std::map<std::string, std::vector<Step>>;

/// Throws `invalid_argument`, with the line, for a mistake.
[[nodiscard]] Recipe read_recipe(const std::string& path);

}  // namespace restride::files
