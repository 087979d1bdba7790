#include "cudnn/ops/activation.hpp"

#include <cmath>

#include "cudnn/dispatch/stored_order.hpp"
#include "cudnn/ops/arithmetic.hpp"

namespace restride::cudnn {
namespace {

cudnnActivationMode_t mode_of(ActivationKind kind) {
  switch (kind) {
    case ActivationKind::identity:
      return CUDNN_ACTIVATION_IDENTITY;
    case ActivationKind::relu:
      return CUDNN_ACTIVATION_RELU;
    case ActivationKind::clipped_relu:
      return CUDNN_ACTIVATION_CLIPPED_RELU;
    case ActivationKind::sigmoid:
      return CUDNN_ACTIVATION_SIGMOID;
    case ActivationKind::tanh:
      return CUDNN_ACTIVATION_TANH;
    case ActivationKind::elu:
      return CUDNN_ACTIVATION_ELU;
  }
  fail(ErrorCode::invalid_argument, "there is no activation ", static_cast<int>(kind));
}

Tensor activate(std::string_view name, const Operand& x, const Activation& function, const ActivationOptions& options,
                const CallOptions& call) {
  return run(name, call, [&](Call& declared) -> Body {
    coefficient_of(function);
    floating_input(declared, "x", x, stored_axes(x.layout(), call.roles));
    matching_result(declared, "y", x.layout(), options.beta, {"x"});
    add_order_routes(declared, stored_orders(declared));
    allow_split_outside(declared);
    return [&](Session& session, Handed operands) {
      if (function.kind == ActivationKind::identity) {
        blend(session, options.alpha, operands[0], options.beta, operands[1]);
        return;
      }
      cudnnTensorDescriptor_t described = tensor_descriptor(session, flat(operands[0]));
      RESTRIDE_CUDNN_CALL(cudnnActivationForward, session.handle(),
                          activation_descriptor(session, function, options.propagate_nan),
                          Scalar(options.alpha, x.dtype()).get(), described, operands[0].data(),
                          Scalar(options.beta, x.dtype()).get(), described, operands[1].mutable_data());
    };
  })[0];
}

}  // namespace

double coefficient_of(const Activation& activation) {
  const cudnnActivationMode_t mode = mode_of(activation.kind);
  const bool clips = mode == CUDNN_ACTIVATION_CLIPPED_RELU;
  if (activation.coefficient && !clips && mode != CUDNN_ACTIVATION_ELU) {
    fail(ErrorCode::invalid_argument, "only clipped_relu and elu take a coefficient");
  }
  const double coefficient = activation.coefficient.value_or(clips ? 6 : 1);
  if (!std::isfinite(coefficient) || coefficient < 0) {
    fail(ErrorCode::invalid_argument, "the activation's coefficient is ", coefficient,
         "; it must be finite, and 0 or more");
  }
  return coefficient;
}

cudnnActivationDescriptor_t activation_descriptor(Session& session, const Activation& activation, bool propagate_nan) {
  const double coefficient = coefficient_of(activation);
  return session.cached(Key("activation", activation.kind, coefficient, propagate_nan), [&] {
    auto descriptor = RESTRIDE_CUDNN_CREATE(Activation);
    RESTRIDE_CUDNN_CALL(cudnnSetActivationDescriptor, descriptor.get(), mode_of(activation.kind),
                        nan_policy(propagate_nan), coefficient);
    return descriptor;
  });
}

Tensor activation(const Operand& x, const Activation& function, const ActivationOptions& options,
                  const CallOptions& call) {
  return activate("activation", x, function, options, call);
}

Tensor scale(const Operand& x, double alpha, const CallOptions& call) {
  return activate("scale", x, {}, {.alpha = alpha}, call);
}

Tensor activation_gradient(const Operand& x, const Operand& y, const Operand& dy, const Activation& function,
                           const ActivationOptions& options, const CallOptions& call) {
  return run("activation_gradient", call, [&](Call& declared) -> Body {
    coefficient_of(function);
    floating_input(declared, "x", x, stored_axes(x.layout(), call.roles));
    matching_input(declared, "y", y);
    matching_input(declared, "dy", dy);
    matching_result(declared, "dx", x.layout(), options.beta, {"dy"});
    add_order_routes(declared, stored_orders(declared));
    allow_split_outside(declared);
    return [&](Session& session, Handed operands) {
      if (function.kind == ActivationKind::identity) {
        blend(session, options.alpha, operands[2], options.beta, operands[3]);
        return;
      }
      cudnnTensorDescriptor_t described = tensor_descriptor(session, flat(operands[0]));
      RESTRIDE_CUDNN_CALL(
          cudnnActivationBackward, session.handle(), activation_descriptor(session, function, options.propagate_nan),
          Scalar(options.alpha, x.dtype()).get(), described, operands[1].data(), described, operands[2].data(),
          described, operands[0].data(), Scalar(options.beta, x.dtype()).get(), described, operands[3].mutable_data());
    };
  })[0];
}

}  // namespace restride::cudnn
