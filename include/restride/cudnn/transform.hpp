#pragma once

#include <cstdint>
#include <vector>

#include "restride/cudnn/call.hpp"

namespace restride::cudnn {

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
  /// last spatial axis fastest, becomes channel `p * C + c`, as in TensorFlow's `space_to_depth`. Zeros fill partial
  /// blocks.
  PerAxis fold{};
  /// The reverse.
  PerAxis unfold{};
  TransformEngine engine = TransformEngine::restride;
};

/// A copy of x in the format that `call` names, or in its `out`. With no padding or folding, x has any 1 to 8 axes.
/// Otherwise it has a channel axis and one or two spatial ones, or with restride's engine up to three.
[[nodiscard]] RESTRIDE_API Tensor transform(const Operand& x, const TransformOptions& options = {},
                                            const CallOptions& call = {});

}  // namespace restride::cudnn
