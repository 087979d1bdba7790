#pragma once

#include <string>

#include "plan/fused_plan.hpp"

namespace restride::cuda {

/// The kernels that `copy` or `convert` would launch. It needs no GPU, and reads only the pointers' alignment.
std::string kernel_name(const Plan& plan, const std::byte* source, std::byte* destination);
std::string kernel_name(const FusedPlan& plan, const std::byte* source, std::byte* destination);

}  // namespace restride::cuda
