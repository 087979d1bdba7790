#pragma once

#include "files/plan/selection.hpp"

namespace restride::files {

/// Adds to `plan` what the input holds beside the elements and the output will not, and warnings about what the output
/// will say untruly. Throws if the output's values would have no meaning.
void find_losses(FilePlan& plan, const WriteRequest& request);

/// The source's groups, without those whose arrays are all dropped or renamed. Adds a loss for their attributes.
[[nodiscard]] std::vector<std::string> kept_groups(FilePlan& plan, Reader& source);

}  // namespace restride::files
