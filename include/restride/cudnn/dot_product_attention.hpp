#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "restride/cudnn/call.hpp"

// Flash attention. It needs cuDNN 9.10 and an Ampere GPU, or later ones.
//
// q, k and v are float16 or bfloat16, with the axes N (samples), H (heads), T (steps) and C (a head's features). N and
// H may be absent. k and v have the same steps and heads, and their heads divide those of q: neighbouring heads of q
// share one. C is a multiple of 8 up to 256, and v may have another than q and k. The batch is never split.
//
// Each operand goes in directly if C is contiguous and its rows start at multiples of 16 bytes. None may reach 2^31
// elements.
//
// cuDNN compiles a kernel for each set of extents, which takes up to a second. So once the keys grow by up to 16 steps
// between calls, or eight pairs of lengths have had their kernels, new lengths are rounded up to one of two sizes in
// each octave. That stages the operands. `report` shows it, but `explain` cannot, since it depends on earlier calls. To
// decode with no copy, pass the whole of a zeroed cache, with `key_lengths`. `CopyPolicy::never` compiles each length
// instead.
namespace restride::cudnn {

struct DotProductOptions {
  /// Query step t sees no key after step t.
  bool causal = false;
  /// Multiplies the scores, and is positive. If empty, one over the root of the features of q.
  std::optional<double> scale{};
  /// Added to the scaled scores. It has the type of q and the axis K for the keys' steps, and repeats along any of N, H
  /// and T that it lacks. A query that sees only minus infinity gives zeros.
  std::optional<Operand> bias{};
  /// The steps of each sample, from 1 to the extent of T. If empty, all are full. The elements past the end of a
  /// sequence must be finite, and there the results are zero.
  std::vector<std::int64_t> query_lengths{};
  std::vector<std::int64_t> key_lengths{};
  /// For the gradient: also compute that of the bias, which must then have the axis T.
  bool bias_gradient = false;
  /// For the gradient: give the same dq, dk and dv on every run, at some cost in time and memory. The last bits of the
  /// gradient of a bias that samples or heads share may vary even so.
  bool deterministic = false;
};

/// `softmax(scale * q k' + bias) v`, which follows q.
[[nodiscard]] RESTRIDE_API Tensor scaled_dot_product_attention(const Operand& q, const Operand& k, const Operand& v,
                                                               const DotProductOptions& options = {},
                                                               const CallOptions& call = {});

struct DotProductResult {
  Tensor y;
  Tensor statistics;  ///< The logarithm of each softmax's sum: float32, with the axes of q but C.
};

/// The same, with what the gradient needs.
[[nodiscard]] RESTRIDE_API DotProductResult scaled_dot_product_attention_training(const Operand& q, const Operand& k,
                                                                                  const Operand& v,
                                                                                  const DotProductOptions& options = {},
                                                                                  const CallOptions& call = {});

/// Each follows its operand.
struct DotProductGradients {
  Tensor dq;
  Tensor dk;
  Tensor dv;
  std::optional<Tensor> dbias{};
};

/// From `dy`, and the results of training with the same options. The format and `out` are for dq. More than 128
/// features in a head need a Hopper GPU.
[[nodiscard]] RESTRIDE_API DotProductGradients scaled_dot_product_attention_gradient(
    const Operand& q, const Operand& k, const Operand& v, const Operand& y, const Operand& dy,
    const Operand& statistics, const DotProductOptions& options = {}, const CallOptions& call = {});

}  // namespace restride::cudnn
