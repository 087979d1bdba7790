#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "cudnn/runtime/cache.hpp"

// The winners of measurements, in the file that the user has named. Without one, these do nothing.
namespace restride::cudnn {

/// Numbers that only the one who recorded them can read. It must check them against what there is to choose from.
using Winner = std::array<std::uint64_t, 3>;

/// What was recorded for this problem, on this kind of card and these versions of cuDNN and restride.
std::optional<Winner> recall(Device device, const Key& problem);
void record(Device device, const Key& problem, const Winner& winner);

/// 64 bits that are the same in every process, as those of std::hash need not be.
std::uint64_t digest(std::string_view bytes);

}  // namespace restride::cudnn
