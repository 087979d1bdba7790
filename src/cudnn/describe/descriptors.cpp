#include "restride/cudnn/descriptors.hpp"

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/describe/roles.hpp"
#include "cudnn/describe/types.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {

TensorDescriptor::TensorDescriptor(const TensorView& view, const Roles& roles, Packing tie)
    : descriptor_(make_tensor_descriptor(
          Dimensions(repair_strides(view.layout().conform(image_axes(view.layout().axes(), roles)), tie)),
          view.dtype())) {}

FilterDescriptor::FilterDescriptor(const TensorView& filter, const Roles& roles, Packing tie) {
  const Axes axes = filter_axes(filter.layout().axes(), roles);
  const Layout layout = filter.layout().view(axes);
  const bool first = layout.is_dense(channels_first(axes));
  const bool last = layout.is_dense(channels_last(axes));
  if (!first && !last) {
    fail(ErrorCode::copy_required, "a cuDNN filter descriptor is dense in the order ", channels_first(axes), " or ",
         channels_last(axes), ", and ", filter, " is not; convert it with `to`");
  }
  if (layout.size() > max_elements) {
    fail(ErrorCode::overflow, "a cuDNN filter descriptor holds at most ", max_elements, " elements, fewer than ",
         filter);
  }
  const std::vector<int> extents = narrow(Dimensions(repair_strides(layout, tie)).extents);
  const bool as_last = last && (!first || tie == Packing::channels_last);
  descriptor_ = RESTRIDE_CUDNN_CREATE(Filter);
  RESTRIDE_CUDNN_CALL(cudnnSetFilterNdDescriptor, get(), data_type(filter.dtype()),
                      as_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW, static_cast<int>(extents.size()),
                      extents.data());
}

}  // namespace restride::cudnn
