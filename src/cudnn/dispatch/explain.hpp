#pragma once

#include "restride/cudnn/explain.hpp"

// Only for the form of `explain` whose function takes no options, and so cannot be told to make a dry run.
namespace restride::cudnn {

/// Whether this thread is inside that form. An operation then ends with `deliver`, instead of running.
bool is_explaining() noexcept;

[[noreturn]] void deliver(Explanation explanation);

}  // namespace restride::cudnn
