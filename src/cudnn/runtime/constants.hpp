#pragma once

#include <span>

#include "cudnn/runtime/session.hpp"

// Small values of the host's that the GPU has to read.
namespace restride::cudnn {

/// A copy on the session's GPU, which any stream may read. The handle keeps it, because an upload waits.
[[nodiscard]] const int* device_integers(Session& session, std::span<const int> values);

/// Sets every element of `destination` to the one at `element`, on the same GPU.
void spread(Session& session, const void* element, const TensorView& destination);

}  // namespace restride::cudnn
