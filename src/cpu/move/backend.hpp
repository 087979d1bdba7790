#pragma once

#include <cstddef>
#include <string>

#include "cpu/schedule.hpp"
#include "plan/plan.hpp"

namespace restride::cpu {

/// Runs `plan` on at most `threads` threads (0: the default) and returns when it is done. Each pointer is its side's
/// first element, before the plan's offsets, and needs no alignment. No byte is both read and written.
void copy(const Plan& plan, const std::byte* source, std::byte* destination, int threads);

/// As above, but follows `schedule` whatever the size.
void copy(const Plan& plan, const std::byte* source, std::byte* destination, Schedule schedule);

/// That of the kernel which moves most of the copy.
[[nodiscard]] std::string kernel_name(const Plan& plan, Schedule schedule);

}  // namespace restride::cpu
