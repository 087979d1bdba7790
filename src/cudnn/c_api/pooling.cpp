#include "restride/cudnn/pooling.hpp"

#include "cudnn/c_api/call.hpp"

using namespace restride;
using namespace restride::c_api;

namespace {

constexpr auto last_mode = cudnn::PoolingMode::average_without_padding;
static_assert(RESTRIDE_POOLING_AVERAGE == static_cast<int>(cudnn::PoolingMode::average) &&
              RESTRIDE_POOLING_AVERAGE_WITHOUT_PADDING == static_cast<int>(last_mode));

cudnn::PoolingOptions read(const restride_pooling* pooling) {
  const restride_pooling given =
      read_struct(pooling, offsetof(restride_pooling, beta) + sizeof(void*), "restride_pooling");
  cudnn::PoolingOptions options{.mode = read_constant(given.mode, last_mode, "mode", "RESTRIDE_POOLING_"),
                                .propagate_nan = given.skip_nan == 0,
                                .alpha = given.alpha != nullptr ? *given.alpha : 1,
                                .beta = given.beta != nullptr ? *given.beta : 0,
                                .same_padding = given.same_padding != 0};
  read_per_axis(given.window, "window", options.window);
  read_per_axis(given.stride, "stride", options.stride);
  read_per_axis(given.padding, "padding", options.padding);
  return options;
}

}  // namespace

restride_status restride_cudnn_pooling(const restride_tensor* x, const restride_pooling* pooling,
                                       const restride_cudnn_options* options, restride_tensor** result) {
  return run_operation(__func__, x, "x", "y", options, result,
                       [&](const cudnn::CallOptions& call) { return cudnn::pooling(x->tensor, read(pooling), call); });
}

restride_status restride_cudnn_pooling_gradient(const restride_tensor* x, const restride_tensor* y,
                                                const restride_tensor* dy, const restride_pooling* pooling,
                                                const restride_cudnn_options* options, restride_tensor** result) {
  return run_operation(__func__, x, "x", "dx", options, result, [&](const cudnn::CallOptions& call) {
    return cudnn::pooling_gradient(x->tensor, tensor_of(y, "y"), tensor_of(dy, "dy"), read(pooling), call);
  });
}
