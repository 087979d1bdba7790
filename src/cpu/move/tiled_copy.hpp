#pragma once

#include "cpu/move/backend.hpp"

namespace restride::cpu {

/// Moves one tile at a time. The pointers already include the plan's offsets.
void copy_tiles(const Plan& plan, const std::byte* source, std::byte* destination, Schedule schedule);

}  // namespace restride::cpu
