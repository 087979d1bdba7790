#pragma once

#include <cstdint>
#include <optional>

#include "restride/cudnn/call.hpp"

namespace restride::cudnn {

struct DropoutOptions {
  /// That an element becomes 0. At least 0, and less than 1. The others are divided by `1 - probability`.
  double probability = 0.5;
  /// Restarts the generator that the handle keeps for the call's stream. Give it once, and later calls
  /// continue the sequence. A generator that never gets one starts at random.
  std::optional<std::uint64_t> seed{};
};

struct DropoutResult {
  Tensor y;
  /// The record of what was dropped, for `dropout_gradient` alone. Its axes name the order in which x was read.
  Tensor mask;
};

/// x has any axes, and is float16, bfloat16, float32 or float64. `out` may be x. Which elements a seed drops
/// depends on the order of x in memory.
///
/// It runs on restride's own kernel, which takes any one dense order directly. The handle's generator for a stream is
/// shared with recurrent networks. Before capturing dropout in a CUDA graph, run it once on that stream. Each replay
/// draws a new mask.
[[nodiscard]] RESTRIDE_API DropoutResult dropout(const Operand& x, const DropoutOptions& options = {},
                                                 const CallOptions& call = {});

/// The gradient of x from `dy`, with the mask and probability of the forward call. Pass the mask as it was returned. dy
/// may have any layout, and goes in directly if it lies as x did. `out` may be dy.
[[nodiscard]] RESTRIDE_API Tensor dropout_gradient(const Operand& dy, const Operand& mask, double probability,
                                                   const CallOptions& call = {});

}  // namespace restride::cudnn
