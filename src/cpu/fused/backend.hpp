#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include "cpu/move/backend.hpp"
#include "plan/fused_plan.hpp"

namespace restride::cpu {

/// As `copy`, for a copy that casts, normalises, pads or has a blocked side.
void convert(const FusedPlan& plan, const std::byte* source, std::byte* destination, int threads);
void convert(const FusedPlan& plan, const std::byte* source, std::byte* destination, Schedule schedule);

/// Gives the source and the destination of the array with this index. It may make that source in `buffer`.
using Locate = std::function<std::pair<const std::byte*, std::byte*>(std::int64_t index, std::byte* buffer)>;
/// Runs one plan on `count` small arrays, each on one thread, with the tables made once.
void convert_each(const FusedPlan& plan, std::int64_t count, std::int64_t buffer_bytes, const Locate& locate,
                  Schedule schedule);

/// The steps that most of the copy takes.
[[nodiscard]] std::string kernel_name(const FusedPlan& plan);

}  // namespace restride::cpu
