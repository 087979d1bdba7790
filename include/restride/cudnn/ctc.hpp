#pragma once

#include <cstdint>
#include <vector>

#include "restride/cudnn/call.hpp"

namespace restride::cudnn {

/// Each sequence's target: at most 255 classes, none of them the blank, which is class 0.
using CtcLabels = std::vector<std::vector<std::int64_t>>;

struct CtcOptions {
  /// The steps of each sequence, from 1 to the extent of T. If empty, all are full.
  std::vector<std::int64_t> lengths{};
  /// A sequence that is too short for its labels has the loss 0, instead of infinity. Its gradient is zero either way.
  bool zero_infinity = false;
  /// Whether the gradient has the same bits on every run.
  bool deterministic = true;
};

/// Connectionist temporal classification: minus the log-probability of each sequence's labels, along the axis N. x is
/// float32, with the axes T, N (which may be absent) and C. It goes through a softmax over C, so it may hold logits or
/// log-probabilities. The batch is never split, and the call cannot be captured.
///
/// x goes in directly if it is stored TNC, and may not reach 2^31 elements. cuDNN is wrong for a sequence with no
/// labels, so restride computes each of those itself, in a few launches.
[[nodiscard]] RESTRIDE_API Tensor ctc_loss(const Operand& x, const CtcLabels& labels, const CtcOptions& options = {},
                                           const CallOptions& call = {});

struct CtcGradients {
  Tensor loss;
  /// The gradient of the sum of the losses. It follows the format of x, and is zero past the end of a sequence.
  Tensor dx;
};

/// The loss and its gradient, in one pass. The call's format or `out` is for dx.
[[nodiscard]] RESTRIDE_API CtcGradients ctc_loss_gradient(const Operand& x, const CtcLabels& labels,
                                                          const CtcOptions& options = {}, const CallOptions& call = {});

}  // namespace restride::cudnn
