#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cuda/layers/work.hpp"
#include "restride/cudnn/call.hpp"

namespace restride::cudnn {

/// A window that slides over the spatial axes, as in convolution and pooling. Each list has one value per axis.
struct SlidingWindow {
  Axes space;
  PerAxis size, stride, before, after, dilation;
  bool keeps_empty = false;  ///< Whether an axis without elements has no positions, instead of being too short.

  /// How many positions it takes along each axis of `image`. Throws if it does not fit.
  [[nodiscard]] PerAxis positions(const Layout& image) const;
  /// Sets the padding that gives `ceil(extent / stride)` positions. Throws if other padding is set already.
  void pad_to_same(std::span<const std::int64_t> extents);
  /// For restride's kernels, which know no dilation. `result` has an element for each position.
  [[nodiscard]] cuda::Windows undilated(const Layout& result) const;
  /// How far it reaches along one axis.
  [[nodiscard]] std::int64_t reach(int axis) const { return ((size[axis] - 1) * dilation[axis]) + 1; }
};

/// The spatial axes of `image`, which is in cuDNN's order. Throws unless there are one to three.
Axes sliding_axes(const Axes& image);

/// One value for each axis of `space`, each from `least` to cuDNN's limit.
PerAxis for_each_axis(std::string_view name, const PerAxis& values, const Axes& space, std::int64_t least);

/// The extents of a batch, in cuDNN's order.
std::vector<std::int64_t> image_extents(std::int64_t samples, std::int64_t channels, const PerAxis& space);

}  // namespace restride::cudnn
