#pragma once

#include "cpu/move/backend.hpp"

namespace restride::cpu {

/// Moves one run at a time, in the destination's order. The pointers already include the plan's offsets.
void copy_rows(const Plan& plan, const std::byte* source, std::byte* destination, Schedule schedule);

}  // namespace restride::cpu
