#pragma once

#include <string>

#include "files/plan/selection.hpp"

namespace restride::files {

/// Throws `mismatch`, with a line for each difference, unless the outputs of `plan` have the names and shapes of
/// `model`, which is the file `path`. Warns of what the shapes cannot tell.
void check_likeness(FilePlan& plan, const FileFormat& output, std::vector<ArrayInfo> model, const std::string& path);

}  // namespace restride::files
