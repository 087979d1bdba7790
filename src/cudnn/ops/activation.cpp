#include "restride/cudnn/activation.hpp"

#include "cudnn/dispatch/stored_order.hpp"
#include "cudnn/ops/pointwise.hpp"

namespace restride::cudnn {
namespace {

cuda::Formula blended(const Activation& function, const ActivationOptions& options) {
  cuda::Formula formula = formula_of(function);
  formula.propagate_nan = options.propagate_nan;
  formula.alpha = options.alpha;
  formula.beta = options.beta;
  return formula;
}

}  // namespace

Tensor activation(const Operand& x, const Activation& function, const ActivationOptions& options,
                  const CallOptions& call) {
  return run("activation", call,
             [&](Call& declared) { return declare_unary(declared, "x", x, blended(function, options)); })[0];
}

Tensor activation_gradient(const Operand& x, const Operand& y, const Operand& dy, const Activation& function,
                           const ActivationOptions& options, const CallOptions& call) {
  return run("activation_gradient", call, [&](Call& declared) -> Body {
    cuda::Formula formula = blended(function, options);
    floating_input(declared, "x", x, stored_axes(x.layout(), call.roles));
    matching_input(declared, "y", y);
    matching_input(declared, "dy", dy);
    matching_result(declared, "dx", x.layout(), options.beta, {"dy"});
    add_pointwise_route(declared);
    const bool is_identity = formula.curve == cuda::Curve::identity;
    const bool reads_x = formula.curve == cuda::Curve::relu || formula.curve == cuda::Curve::clipped_relu;
    formula.join = is_identity ? cuda::Join::none : cuda::Join::gradient;
    return [formula, first = is_identity ? 2 : (reads_x ? 0 : 1)](Session& session, Handed operands) {
      session.queue(cuda::Pointwise{formula, operands[first], operands[2], operands[3]});
    };
  })[0];
}

}  // namespace restride::cudnn
