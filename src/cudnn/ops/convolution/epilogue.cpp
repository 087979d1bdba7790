#include <utility>
#include <vector>

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/describe/types.hpp"
#include "cudnn/ops/activation.hpp"
#include "cudnn/ops/convolution/problem.hpp"

namespace restride::cudnn {

void apply_epilogue(const Convolution& convolution, Session& session, const TensorView& sums, Handed operands) {
  if (!convolution.has_epilogue()) {
    return;
  }
  const ConvolutionOptions& options = convolution.options;
  const TensorView& y = operands[Convolution::result];
  if (y.dtype() != sums.dtype()) {
    std::vector<TensorView> wide(operands.begin(), operands.end());
    wide[Convolution::result] = sums;
    if (convolution.has_addend()) {
      wide[Convolution::addend] = session.temporary(sums.layout(), sums.dtype());
      operands[Convolution::addend].copy_to(wide[Convolution::addend], session.context(), {.dtype = sums.dtype()});
    }
    apply_epilogue(convolution, session, sums, wide);
    sums.copy_to(y, session.context(), {.dtype = y.dtype()});
    return;
  }
  cudnnTensorDescriptor_t described = tensor_descriptor(session, y);
  const auto scalar = [&](double value) { return Scalar(value, y.dtype()); };
  const auto add = [&](double scale, const TensorView& term, double kept) {
    RESTRIDE_CUDNN_CALL(cudnnAddTensor, session.handle(), scalar(scale).get(), tensor_descriptor(session, term),
                        term.data(), scalar(kept).get(), described, y.mutable_data());
  };

  double pending = options.alpha;  // The first pass over y applies it.
  if (sums.data() != y.data()) {
    add(std::exchange(pending, 1), sums, options.beta);
  } else if (convolution.has_addend()) {
    add(options.beta, operands[Convolution::addend], std::exchange(pending, 1));
  }
  if (options.bias) {
    add(1, operands.back(), std::exchange(pending, 1));
  }
  if (pending != 1) {
    RESTRIDE_CUDNN_CALL(cudnnScaleTensor, session.handle(), described, y.mutable_data(), scalar(pending).get());
  }
  if (convolution.activates()) {
    RESTRIDE_CUDNN_CALL(cudnnActivationForward, session.handle(),
                        activation_descriptor(session, options.activation, true), scalar(1).get(), described, y.data(),
                        scalar(0).get(), described, y.mutable_data());
  }
}

}  // namespace restride::cudnn
