#pragma once

#include "cudnn/dispatch/execution.hpp"
#include "cudnn/ops/attention/steps.hpp"

// A multi-head layer as matrix products around flash attention.
namespace restride::cudnn {

/// Whether that can do the layer with these options. The GPU and the version of cuDNN may still refuse it.
[[nodiscard]] bool suits_flash(const AttentionSpec& spec, const AttentionOptions& options, double scale);

/// The operands are q, k, v, y and any residual, with the axes batch, beam, time and channel. They are dense in one
/// order, with the channel innermost. With `padded`, they have more steps than the caller's.
void attend_with_flash(Session& session, Handed operands, const AttentionWeights& weights,
                       const AttentionOptions& options, const AttentionSteps& steps, double scale, bool padded);

}  // namespace restride::cudnn
