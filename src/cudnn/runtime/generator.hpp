#pragma once

#include <cstdint>
#include <optional>

#include "cudnn/runtime/session.hpp"

namespace restride::cudnn {

/// Throws unless `probability` is at least 0 and less than 1.
void check_dropout(double probability);

// A handle has a generator of dropout masks for each stream, because two calls may not use one at once. A seed restarts
// it, for restride's kernel and for cuDNN's alike.

/// Has `work` draw the generator's next mask.
void continue_masks(Session& session, std::optional<std::uint64_t> seed, cuda::Dropout& work);

/// The generator's states for a dropout descriptor.
Tensor cudnn_states(Session& session, std::optional<std::uint64_t> seed);

}  // namespace restride::cudnn
