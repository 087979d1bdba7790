#include "cudnn/ops/arithmetic.hpp"

#include "cudnn/dispatch/stored_order.hpp"

namespace restride::cudnn {

void combine(Session& session, cudnnOpTensorOp_t operation, const ElementwiseOptions& options, const TensorView& a,
             const TensorView& b, const TensorView& c) {
  const DType type = scalar_type(c.dtype());
  cudnnOpTensorDescriptor_t descriptor = session.cached(Key("combine", operation, type, options.propagate_nan), [&] {
    auto made = RESTRIDE_CUDNN_CREATE(OpTensor);
    RESTRIDE_CUDNN_CALL(cudnnSetOpTensorDescriptor, made.get(), operation, data_type(type),
                        nan_policy(options.propagate_nan));
    return made;
  });
  RESTRIDE_CUDNN_CALL(cudnnOpTensor, session.handle(), descriptor, Scalar(options.alpha, type).get(),
                      tensor_descriptor(session, a), a.data(), Scalar(options.alpha_b, type).get(),
                      tensor_descriptor(session, b), b.data(), Scalar(options.beta, type).get(),
                      tensor_descriptor(session, c), c.mutable_data());
}

void blend(Session& session, double alpha, const TensorView& x, double beta, const TensorView& y) {
  const DType type = y.dtype();
  if (x.dtype() != type) {
    // Only this call is documented to convert. Unlike a sum with 0 * x, the maximum keeps infinities.
    combine(session, CUDNN_OP_TENSOR_MAX, {alpha, alpha, beta}, flat(x), flat(x), flat(y));
    return;
  }
  cudnnTensorDescriptor_t described = tensor_descriptor(session, flat(y));
  if (x.data() == y.data()) {
    RESTRIDE_CUDNN_CALL(cudnnScaleTensor, session.handle(), described, y.mutable_data(),
                        Scalar(alpha + beta, type).get());
  } else {
    RESTRIDE_CUDNN_CALL(cudnnAddTensor, session.handle(), Scalar(alpha, type).get(), described, x.data(),
                        Scalar(beta, type).get(), described, y.mutable_data());
  }
}

TensorView widened(Session& session, const TensorView& x) {
  if (x.dtype() != bfloat16) {
    return x;
  }
  const TensorView wide = session.temporary(x.layout(), float32);
  blend(session, 1, x, 0, wide);
  return wide;
}

}  // namespace restride::cudnn
