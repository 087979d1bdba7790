#pragma once

#include <cstdint>
#include <vector>

#include "restride/cudnn/call.hpp"

namespace restride::cudnn {

/// Whose kernels copy. The speed of cuDNN's varies a hundredfold with the layouts: `restride bench --device cuda` shows
/// both.
enum class TransformEngine {
  cudnn,     ///< Takes the floating types and the 1-byte ones, and does not keep NaN payloads.
  restride,  ///< The kernels of `to`. They take any type, keep every bit, and are the faster.
};

/// Zeros at the ends of an axis. A negative count crops instead.
struct Margin {
  char axis;
  std::int64_t before = 0;
  std::int64_t after = 0;
};

struct TransformOptions {
  /// Added before a fold, which takes none along the channels and none that crops. Cut off after an unfold, which takes
  /// only spatial ones that crop.
  std::vector<Margin> pad{};
  /// Moves blocks of this size from space into the channels. Channel `c` at place `p` of its block, counted with the
  /// last spatial axis fastest, becomes channel `p * C + c`, as in TensorFlow's `space_to_depth` and unlike PyTorch's
  /// `pixel_unshuffle`. Zeros fill partial blocks.
  PerAxis fold{};
  /// The reverse. The fold's `pad`, negated, then crops the result.
  PerAxis unfold{};
  TransformEngine engine = TransformEngine::restride;
};

/// A copy of x in the format that `call` names, or in its `out`. With no `pad` or folding, x has any 1 to 8 axes, and
/// goes directly between any two dense orders. Otherwise it has a channel axis and one or two spatial ones, or with
/// restride's engine up to three, and each side goes directly if it is channels-first or channels-last.
[[nodiscard]] RESTRIDE_API Tensor transform(const Operand& x, const TransformOptions& options = {},
                                            const CallOptions& call = {});

}  // namespace restride::cudnn
