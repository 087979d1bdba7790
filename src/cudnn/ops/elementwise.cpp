#include "restride/cudnn/elementwise.hpp"

#include "cudnn/dispatch/stored_order.hpp"
#include "cudnn/ops/arithmetic.hpp"

namespace restride::cudnn {
namespace {

constexpr std::size_t most_dimensions = 5;

/// A dense layout with the result's axes and extents.
Layout common_shape(const Layout& a, const Layout& b) {
  const Axes extra = without(b.axes(), a.axes());
  const Axes axes = extra.rank() > 0 && without(a.axes(), b.axes()).rank() == 0 ? b.axes() : concat(a.axes(), extra);
  std::vector<std::int64_t> extents;
  for (const char axis : axes.letters()) {
    const std::int64_t of_a = a.axes().contains(axis) ? a.extent(axis) : 1;
    const std::int64_t of_b = b.axes().contains(axis) ? b.extent(axis) : 1;
    if (of_a != of_b && of_a != 1 && of_b != 1) {
      fail(ErrorCode::mismatch, "the axis ", axis, " has the extent ", of_a, " in a, which is ", a, ", but ", of_b,
           " in b, which is ", b, "; they must be equal, or one of them 1");
    }
    extents.push_back(of_a == 1 ? of_b : of_a);
  }
  return {Format(axes.letters()), extents};
}

/// An operand with the result's axes, and with extent 1 along those where it repeats.
struct Term {
  Term(std::string_view label, const Tensor& given, double factor, const Layout& shape)
      : name(label), tensor(given.through({given.layout().conform(shape.axes())})), alpha(factor) {
    for (const char axis : shape.axes().letters()) {
      if (!tensor.layout().block() && tensor.layout().extent(axis) > 1 && tensor.layout().stride(axis) == 0) {
        tensor = tensor.slice(axis, {0, 1});
      }
      if (tensor.layout().extent(axis) != shape.extent(axis)) {
        repeated += axis;
      }
    }
  }

  std::string_view name;
  Tensor tensor;
  double alpha;
  std::string repeated;
};

Tensor binary(std::string_view name, cudnnOpTensorOp_t operation, const Operand& a, const Operand& b,
              const ElementwiseOptions& options, const CallOptions& call) {
  return run(name, call, [&](Call& declared) -> Body {
    const Layout shape = common_shape(a.layout(), b.layout());
    Term first("a", a, options.alpha, shape);
    Term second("b", b, options.alpha_b, shape);
    // cuDNN repeats only its second operand, and overwrites only its first. All these operations commute.
    if (second.repeated.empty() && (!first.repeated.empty() || (call.out && call.out->data() == b.data()))) {
      std::swap(first, second);
    }
    for (const char axis : first.repeated) {
      first.tensor = first.tensor.broadcast(axis, shape.extent(axis));
    }

    const Axes axes = stored_axes(first.tensor.layout(), call.roles);
    const Axes repeated = second.repeated;
    floating_input(declared, first.name, first.tensor, axes);
    if (axes.rank() > 0 && repeated.contains(axes[0])) {
      declared.parameter(second.name, second.tensor, axes);
    } else {
      declared.input(second.name, second.tensor, axes);
    }
    declared.require_type(second.name, {first.tensor.dtype()});
    matching_result(declared, "y", first.tensor.layout(), options.beta, {"a", "b"});
    std::vector<Order> orders = stored_orders(declared);
    for (Order& order : orders) {
      order = runs(shape, order, repeated).size() > most_dimensions ? gathered(order, repeated) : order;
    }
    add_order_routes(declared, orders);
    allow_split_outside(declared);

    const ElementwiseOptions swapped{first.alpha, second.alpha, options.beta, options.propagate_nan};
    return [operation, swapped, repeated](Session& session, Handed operands) {
      const Layout& layout = operands[0].layout();
      const std::vector<std::string> groups = runs(layout, layout.memory_order(), repeated);
      combine(session, operation, swapped, merged(operands[0], groups), merged(operands[1], groups),
              merged(operands[2], groups));
    };
  })[0];
}

Tensor unary(std::string_view name, cudnnOpTensorOp_t operation, const Operand& a, const ElementwiseOptions& options,
             const CallOptions& call) {
  return run(name, call, [&](Call& declared) -> Body {
    floating_input(declared, "a", a, stored_axes(a.layout(), call.roles));
    matching_result(declared, "y", a.layout(), options.beta, {"a"});
    add_order_routes(declared, stored_orders(declared));
    allow_split_outside(declared);
    return [&](Session& session, Handed operands) {
      combine(session, operation, options, flat(operands[0]), flat(operands[0]), flat(operands[1]));
    };
  })[0];
}

}  // namespace

Tensor add(const Operand& a, const Operand& b, const ElementwiseOptions& options, const CallOptions& call) {
  return binary("add", CUDNN_OP_TENSOR_ADD, a, b, options, call);
}

Tensor multiply(const Operand& a, const Operand& b, const ElementwiseOptions& options, const CallOptions& call) {
  return binary("multiply", CUDNN_OP_TENSOR_MUL, a, b, options, call);
}

Tensor minimum(const Operand& a, const Operand& b, const ElementwiseOptions& options, const CallOptions& call) {
  return binary("minimum", CUDNN_OP_TENSOR_MIN, a, b, options, call);
}

Tensor maximum(const Operand& a, const Operand& b, const ElementwiseOptions& options, const CallOptions& call) {
  return binary("maximum", CUDNN_OP_TENSOR_MAX, a, b, options, call);
}

Tensor square_root(const Operand& a, const ElementwiseOptions& options, const CallOptions& call) {
  return unary("square_root", CUDNN_OP_TENSOR_SQRT, a, options, call);
}

Tensor complement(const Operand& a, const ElementwiseOptions& options, const CallOptions& call) {
  return unary("complement", CUDNN_OP_TENSOR_NOT, a, options, call);
}

}  // namespace restride::cudnn
