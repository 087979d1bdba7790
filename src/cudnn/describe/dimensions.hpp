#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "cudnn/runtime/session.hpp"
#include "restride/cudnn/descriptors.hpp"

namespace restride::cudnn {

/// The descriptor API counts elements in 32 bits, and so do many engines of the graph API.
inline constexpr std::int64_t max_elements = std::numeric_limits<std::int32_t>::max();

/// Extents and strides as cuDNN takes them: at least four, with extent-1 axes added after the channel.
struct Dimensions {
  /// `layout` has its axes in cuDNN's order. Throws if it is empty, flipped or broadcast, or has more than 8 axes.
  /// Only a matrix product wants another `least_rank`.
  explicit Dimensions(const Layout& layout, std::size_t least_rank = 4);

  std::vector<std::int64_t> extents;
  std::vector<std::int64_t> strides;
};

/// The same elements, with packed values for the strides of extent-1 axes. `layout` has its axes in cuDNN's order.
Layout repair_strides(const Layout& layout, Packing tie);

/// For the descriptor API. Throws `overflow` for a value that does not fit.
std::vector<int> narrow(std::span<const std::int64_t> values);

/// One value per spatial axis of `Dimensions`: `neutral` stands for the axis that 1-D data gains.
std::vector<std::int64_t> at_least_2d(std::vector<std::int64_t> values, std::int64_t neutral);

std::shared_ptr<cudnnTensorStruct> make_tensor_descriptor(const Dimensions& dimensions, DType dtype);

/// The handle's descriptor of a view whose axes are in cuDNN's order, with its strides as they are.
[[nodiscard]] cudnnTensorDescriptor_t tensor_descriptor(Session& session, const TensorView& view);

}  // namespace restride::cudnn
