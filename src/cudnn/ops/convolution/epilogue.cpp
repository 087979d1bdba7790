#include <utility>
#include <vector>

#include "cudnn/ops/convolution/problem.hpp"
#include "cudnn/ops/pointwise.hpp"

namespace restride::cudnn {

void apply_epilogue(const Convolution& convolution, Session& session, const TensorView& sums, Handed operands,
                    bool has_bias) {
  const ConvolutionOptions& options = convolution.options;
  const TensorView& result = operands[Convolution::result];
  const TensorView& y = result.dtype() == sums.dtype() ? result : sums;
  cuda::Formula last = formula_of(options.activation);
  last.alpha_a = options.alpha;
  const TensorView* first = &sums;
  if (convolution.has_addend()) {
    TensorView addend = operands[Convolution::addend];
    if (addend.dtype() != y.dtype()) {
      addend = session.temporary(y.layout(), y.dtype());
      operands[Convolution::addend].copy_to(addend, session.context(), {.dtype = y.dtype()});
    }
    cuda::Formula formula = has_bias ? cuda::Formula{.alpha_a = std::exchange(last.alpha_a, 1)} : last;
    formula.join = cuda::Join::add;
    formula.alpha_b = options.beta;
    session.queue(cuda::Pointwise{formula, sums, addend, y});
    first = &y;
  }
  if (has_bias || (!convolution.has_addend() && (options.alpha != 1 || convolution.activates()))) {
    last.join = has_bias ? cuda::Join::add : cuda::Join::none;
    session.queue(cuda::Pointwise{last, *first, operands.back(), y});
  }
  if (y.dtype() != result.dtype()) {
    y.copy_to(result, session.context(), {.dtype = result.dtype()});
  }
}

}  // namespace restride::cudnn
