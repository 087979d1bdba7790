#pragma once

#include "restride/tensor.hpp"

namespace restride {

/// Copies between host memory and a GPU tensor that is `dense_like` it, in either direction, with `transform` applied
/// by the CPU. Only an upload from dense pinned memory is left queued; all else has finished on return.
void transfer(const Tensor& source, const Tensor& destination, const Context& context, const Transform& transform);

}  // namespace restride
