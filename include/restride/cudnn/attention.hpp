#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "restride/cudnn/attention_weights.hpp"
#include "restride/cudnn/call.hpp"

namespace restride::cudnn {

struct AttentionOptions {
  /// Added to y. It has the extents of q, and so must y.
  std::optional<Operand> residual{};
  /// The steps of each sequence, from 1 to the extent of T: one per sample, or one per sample and beam, with the beam
  /// fastest. If empty, all are full. The padding must be finite. Past the end of a query, y is zero.
  std::vector<std::int64_t> query_lengths{};
  std::vector<std::int64_t> key_lengths{};
  /// Query step t sees the key steps from `window_start[t]` to before `window_stop[t]`. If empty, from the first, or to
  /// the last. The heads give zeros where they see nothing.
  std::vector<std::int64_t> window_start{};
  std::vector<std::int64_t> window_stop{};
  /// Also hide the key steps after t.
  bool causal = false;
  /// Compute only this step of the queries. y then has one step.
  std::optional<std::int64_t> step{};
  /// Multiplies the scores before the softmax. If empty, one over the root of the size of a head's keys.
  std::optional<double> scale{};
};

/// Multi-head attention. The operands have the weights' type and the axes T, N, B and C, of which all but C may be
/// absent. k and v have the beams of q, or one that all share. y follows q. The batch is never split.
///
/// float16 takes the flash kernels where the options allow. On the other route, a call with lengths or extents that its
/// handle has not seen lately waits for their upload, and so cannot be captured.
[[nodiscard]] RESTRIDE_API Tensor attention(const Operand& q, const Operand& k, const Operand& v,
                                            const AttentionWeights& weights, const AttentionOptions& options = {},
                                            const CallOptions& call = {});

}  // namespace restride::cudnn
