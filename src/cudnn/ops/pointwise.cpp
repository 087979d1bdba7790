#include "cudnn/ops/pointwise.hpp"

#include <cmath>

#include "cudnn/dispatch/stored_order.hpp"

namespace restride::cudnn {

cuda::Formula formula_of(const Activation& activation) {
  using cuda::Curve;
  constexpr std::array curves{Curve::identity, Curve::relu, Curve::clipped_relu,
                              Curve::sigmoid,  Curve::tanh, Curve::elu};
  const auto kind = static_cast<std::size_t>(activation.kind);
  if (kind >= curves.size()) {
    fail(ErrorCode::invalid_argument, "there is no activation ", static_cast<int>(activation.kind));
  }
  const bool clips = curves[kind] == Curve::clipped_relu;
  if (activation.coefficient && !clips && curves[kind] != Curve::elu) {
    fail(ErrorCode::invalid_argument, "only clipped_relu and elu take a coefficient");
  }
  const double coefficient = activation.coefficient.value_or(clips ? 6 : 1);
  if (!std::isfinite(coefficient) || coefficient < 0) {
    fail(ErrorCode::invalid_argument, "the activation's coefficient is ", coefficient,
         "; it must be finite, and 0 or more");
  }
  return {.curve = curves[kind], .coefficient = coefficient};
}

void add_pointwise_route(Call& call) {
  const auto own_order = [&](const Argument& argument, const Order& otherwise) {
    if (argument.any_order || argument.layout.is_dense(otherwise)) {
      return otherwise;
    }
    const Order stored = argument.layout.memory_order().without_block();
    return argument.layout.is_dense(stored) ? stored : otherwise;
  };
  const Order order = own_order(call.arguments().back(), Order(call.arguments().front().layout.axes()));
  Route& route = call.route(order.to_string(), [&](const Axes&) { return order; });
  route.kernel = "restride's pointwise kernel";
  for (std::size_t i = 0; i + 1 < route.forms.size(); ++i) {
    route.forms[i].order = own_order(call.arguments()[i], order);
  }
  allow_split_outside(call);
}

Body declare_unary(Call& call, std::string_view name, const Tensor& x, const cuda::Formula& formula) {
  floating_input(call, name, x, stored_axes(x.layout(), call.roles()));
  matching_result(call, "y", x.layout(), formula.beta, {name});
  add_pointwise_route(call);
  return [formula](Session& session, Handed operands) {
    session.queue(cuda::Pointwise{formula, operands[0], operands[0], operands[1]});
  };
}

void fill(Session& session, const TensorView& y, double value, double beta) {
  const Axes& axes = y.layout().axes();
  const TensorView zero = session.temporary(Layout({axes, Order(axes)}, PerAxis(axes.rank(), 1)), y.dtype());
  session.clear(zero);
  session.queue(cuda::Pointwise{{.curve = cuda::Curve::complement, .alpha = value, .beta = beta}, zero, zero, y});
}

}  // namespace restride::cudnn
