#include "cudnn/describe/dimensions.hpp"

#include <algorithm>

#include "cudnn/describe/roles.hpp"
#include "cudnn/describe/types.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {

Dimensions::Dimensions(const Layout& layout, std::size_t least_rank)
    : extents(layout.extents().begin(), layout.extents().end()),
      strides(layout.strides().begin(), layout.strides().end()) {
  if (layout.size() == 0 || layout.rank() > CUDNN_DIM_MAX) {
    fail(ErrorCode::unsupported, "cuDNN cannot describe ", layout, ": it takes no empty tensor, and at most ",
         CUDNN_DIM_MAX, " axes");
  }
  if (std::ranges::any_of(strides, [](std::int64_t stride) { return stride <= 0; })) {
    fail(ErrorCode::copy_required, "cuDNN takes no flipped or broadcast axis, and ", layout,
         " has one; make a dense copy with `to`");
  }
  while (extents.size() < least_rank) {
    // Packed in both of cuDNN's orders: it steps over the next spatial axis, or else as the channel does.
    const std::size_t at = std::min<std::size_t>(extents.size(), 2);
    const std::int64_t stride = at < extents.size() ? extents[at] * strides[at] : (at > 0 ? strides[at - 1] : 1);
    extents.insert(extents.begin() + at, 1);
    strides.insert(strides.begin() + at, stride);
  }
}

Layout repair_strides(const Layout& layout, Packing tie) {
  const Axes& axes = layout.axes();
  const Order first = channels_first(axes);
  const Order last = channels_last(axes);
  const Order& preferred = tie == Packing::channels_last ? last : first;
  for (const Order& order : {preferred, first, last}) {
    if (layout.is_dense(order)) {
      return {Format(axes, order), layout.extents()};
    }
  }
  // With gaps, an extent-1 axis steps over all the axes that its packed order has inside it.
  const bool channels_inside =
      layout.rank() > 2 && layout.extents()[1] > 1 ? layout.strides()[1] == 1 : preferred == last;
  const Axes& order = (channels_inside ? last : first).slowest_first();
  std::vector<std::int64_t> strides(layout.strides().begin(), layout.strides().end());
  std::int64_t reach = 1;
  for (int i = order.rank(); i-- > 0;) {
    const int position = axes.find(order[i]);
    if (layout.extents()[position] == 1) {
      strides[position] = reach;
    }
    reach = std::max(reach, layout.extents()[position] * strides[position]);
  }
  return {axes, layout.extents(), strides};
}

std::vector<int> narrow(std::span<const std::int64_t> values) {
  if (std::ranges::any_of(values, [](std::int64_t value) { return value > max_elements || value < -max_elements; })) {
    fail(ErrorCode::overflow, "cuDNN counts in 32 bits, which cannot hold ", values);
  }
  return {values.begin(), values.end()};
}

std::vector<std::int64_t> at_least_2d(std::vector<std::int64_t> values, std::int64_t neutral) {
  if (values.size() == 1) {
    values.insert(values.begin(), neutral);
  }
  return values;
}

std::shared_ptr<cudnnTensorStruct> make_tensor_descriptor(const Dimensions& dimensions, DType dtype) {
  std::int64_t span = 1;
  for (std::size_t i = 0; i < dimensions.extents.size(); ++i) {
    span += (dimensions.extents[i] - 1) * dimensions.strides[i];
  }
  if (span > max_elements) {
    fail(ErrorCode::overflow, "a cuDNN tensor descriptor spans at most ", max_elements, " elements, but the extents ",
         dimensions.extents, " with strides ", dimensions.strides, " span ", span, "; split the batch");
  }
  auto descriptor = RESTRIDE_CUDNN_CREATE(Tensor);
  RESTRIDE_CUDNN_CALL(cudnnSetTensorNdDescriptor, descriptor.get(), data_type(dtype),
                      static_cast<int>(dimensions.extents.size()), narrow(dimensions.extents).data(),
                      narrow(dimensions.strides).data());
  return descriptor;
}

cudnnTensorDescriptor_t tensor_descriptor(Session& session, const TensorView& view) {
  return session.cached(Key("tensor", view),
                        [&] { return make_tensor_descriptor(Dimensions(view.layout()), view.dtype()); });
}

}  // namespace restride::cudnn
