#include "restride/cudnn/convolution.hpp"

#include "cudnn/c_api/call.hpp"

using namespace restride;
using namespace restride::c_api;

namespace {

static_assert(RESTRIDE_ACTIVATION_CLIPPED_RELU == static_cast<int>(cudnn::ActivationKind::clipped_relu) &&
              RESTRIDE_ACTIVATION_ELU == static_cast<int>(cudnn::ActivationKind::elu));

cudnn::ConvolutionOptions read(const restride_convolution* convolution) {
  const restride_convolution given = read_struct(
      convolution, offsetof(restride_convolution, workspace_limit) + sizeof(std::int64_t), "restride_convolution");
  cudnn::ConvolutionOptions options{.groups = given.groups != 0 ? given.groups : 1,
                                    .flip = given.flip != 0,
                                    .alpha = given.alpha != nullptr ? *given.alpha : 1,
                                    .beta = given.beta != nullptr ? *given.beta : 1,
                                    .tf32 = given.tf32 != 0,
                                    .deterministic = given.deterministic != 0,
                                    .same_padding = given.same_padding != 0};
  read_per_axis(given.stride, "stride", options.stride);
  read_per_axis(given.padding, "padding", options.padding);
  read_per_axis(given.padding_after, "padding_after", options.padding_after);
  read_per_axis(given.dilation, "dilation", options.dilation);
  if (given.addend != nullptr) {
    options.addend = given.addend->tensor;
  }
  if (given.bias != nullptr) {
    options.bias = given.bias->tensor;
  }
  options.activation.kind =
      read_constant(given.activation, cudnn::ActivationKind::elu, "activation", "RESTRIDE_ACTIVATION_");
  if (given.coefficient != nullptr) {
    options.activation.coefficient = *given.coefficient;
  }
  if (given.dtype != nullptr) {
    options.dtype = DType(given.dtype);
  }
  if (given.accumulate != nullptr) {
    options.accumulate = DType(given.accumulate);
  }
  if (given.workspace_limit != 0) {
    options.workspace_limit = given.workspace_limit == RESTRIDE_NO_WORKSPACE ? 0 : given.workspace_limit;
  }
  return options;
}

}  // namespace

restride_status restride_cudnn_convolution(const restride_tensor* x, const restride_tensor* filter,
                                           const restride_convolution* convolution,
                                           const restride_cudnn_options* options, restride_tensor** result) {
  return run_operation(__func__, x, "x", "y", options, result, [&](const cudnn::CallOptions& call) {
    return cudnn::convolution(x->tensor, tensor_of(filter, "filter"), read(convolution), call);
  });
}

restride_status restride_cudnn_prepare_filter(const restride_tensor* x, const restride_tensor* filter,
                                              const restride_convolution* convolution,
                                              const restride_cudnn_options* options, restride_tensor** result) {
  return run_operation(__func__, x, "x", "", options, result, [&](const cudnn::CallOptions& call) {
    return cudnn::prepare_filter(x->tensor, tensor_of(filter, "filter"), read(convolution), call);
  });
}

restride_status restride_cudnn_convolution_data_gradient(const restride_tensor* dy, const restride_tensor* filter,
                                                         const restride_per_axis* extents,
                                                         const restride_convolution* convolution,
                                                         const restride_cudnn_options* options,
                                                         restride_tensor** result) {
  return run_operation(__func__, dy, "dy", "dx", options, result, [&](const cudnn::CallOptions& call) {
    cudnn::PerAxis space;
    read_per_axis(extents != nullptr ? *extents : restride_per_axis{}, "extents", space);
    return cudnn::convolution_data_gradient(dy->tensor, tensor_of(filter, "filter"), space, read(convolution), call);
  });
}

restride_status restride_cudnn_convolution_filter_gradient(const restride_tensor* x, const restride_tensor* dy,
                                                           const restride_tensor* filter,
                                                           const restride_convolution* convolution,
                                                           const restride_cudnn_options* options,
                                                           restride_tensor** result) {
  return run_operation(__func__, filter, "filter", "dw", options, result, [&](const cudnn::CallOptions& call) {
    return cudnn::convolution_filter_gradient(tensor_of(x, "x"), tensor_of(dy, "dy"), filter->tensor, read(convolution),
                                              call);
  });
}
