#pragma once

#include "files/plan/selection.hpp"

namespace restride::files {

/// Adds to `plan` what the input holds beside the elements and the output will not, and warnings about what the output
/// will say untruly. Throws if the output's values would have no meaning.
void find_losses(FilePlan& plan, const WriteRequest& request);

}  // namespace restride::files
