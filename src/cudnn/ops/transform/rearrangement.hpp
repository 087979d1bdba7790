#pragma once

#include <cstdint>
#include <vector>

#include "cudnn/runtime/session.hpp"
#include "restride/cudnn/transform.hpp"

namespace restride::cudnn {

/// Checked padding with a fold or an unfold. Lists have one value per axis, in cuDNN's order.
struct Rearrangement {
  Rearrangement(const Layout& x, const TransformOptions& options);

  /// Does it with restride's kernels. `y` is dense.
  void copy(Session& session, const TensorView& x, const TensorView& y) const;

  bool unfolds;
  PerAxis before;
  PerAxis after;                      ///< With what a fold needs to fill its last block.
  PerAxis factors;                    ///< For the spatial axes only.
  std::vector<std::int64_t> extents;  ///< Of the result.
};

}  // namespace restride::cudnn
