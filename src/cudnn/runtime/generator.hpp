#pragma once

#include <cstdint>
#include <optional>

#include "cudnn/runtime/session.hpp"

namespace restride::cudnn {

/// Throws unless `probability` is at least 0 and less than 1.
void check_dropout(double probability);

/// The states of the handle's generator of dropout masks, restarted if there is a seed. Each stream has its own,
/// because two calls may not use them at once.
Tensor generator(Session& session, std::optional<std::uint64_t> seed);

}  // namespace restride::cudnn
