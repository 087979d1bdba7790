#pragma once

#include "restride/cudnn/explain.hpp"

namespace restride::cudnn {

/// Whether this thread is inside `explain`. An operation then ends with `deliver`, instead of running.
bool is_explaining() noexcept;

[[noreturn]] void deliver(Explanation explanation);

}  // namespace restride::cudnn
