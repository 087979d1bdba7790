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
  /// fastest. If empty, all are full. The elements past the end must be finite. Past the end of a query, y is zero.
  std::vector<std::int64_t> query_lengths{};
  std::vector<std::int64_t> key_lengths{};
  /// Query step t sees the key steps from `window_start[t]` to before `window_stop[t]`. If empty, from the first, or to
  /// the last. The heads give zeros where they see nothing.
  std::vector<std::int64_t> window_start{};
  std::vector<std::int64_t> window_stop{};
  /// Also hide the key steps after t.
  bool causal = false;
  /// Compute only this step of the queries. y then has one step. To decode into one tensor, give that step's slice as
  /// `out`. The keys and values are projected again in each call.
  std::optional<std::int64_t> step{};
  /// Multiplies the scores before the softmax. If empty, one over the root of the size of a head's keys.
  std::optional<double> scale{};
};

/// Multi-head attention, which has no gradient. The operands have the weights' type and the axes T, N, B and C, of
/// which all but C may be absent. k and v have the beams of q, or one that all share. y follows q. The batch is never
/// split, so no operand may reach 2^31 elements.
///
/// The operands go in directly if C is innermost and they agree on the order of the rest. cuDNN refuses keys with
/// several beams, so those beams go in as samples, and N and B must then be neighbours too.
///
/// A float16 layer runs as matrix products around `scaled_dot_product_attention` if its sizes are multiples of 8, its
/// heads have at most 256 features, and the call has no window. With several heads it must also project its queries,
/// and both or neither of its keys and values. Lengths that keep changing are then rounded up as they are there.
///
/// Any other layer takes cuDNN's older call, which is many times slower on long sequences. That call reads its lengths
/// on the GPU. With lengths or extents that the handle has not seen lately, it synchronises the default stream to
/// upload them. So make it once before capturing a graph, and decode with `step` and `causal` rather than with growing
/// `key_lengths`.
[[nodiscard]] RESTRIDE_API Tensor attention(const Operand& q, const Operand& k, const Operand& v,
                                            const AttentionWeights& weights, const AttentionOptions& options = {},
                                            const CallOptions& call = {});

}  // namespace restride::cudnn
