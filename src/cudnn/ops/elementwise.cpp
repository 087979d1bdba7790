#include "restride/cudnn/elementwise.hpp"

#include "cudnn/dispatch/stored_order.hpp"
#include "cudnn/ops/pointwise.hpp"

namespace restride::cudnn {
namespace {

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
struct Scaled {
  Scaled(std::string_view label, const Tensor& given, double factor, const Layout& shape)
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

Tensor binary(std::string_view name, cuda::Join join, const Operand& a, const Operand& b,
              const ElementwiseOptions& options, const CallOptions& call) {
  return run(name, call, [&](Call& declared) -> Body {
    const Layout shape = common_shape(a.layout(), b.layout());
    Scaled first("a", a, options.alpha, shape);
    Scaled second("b", b, options.alpha_b, shape);
    // The result follows the first operand, which is best a whole one. All these operations commute.
    if (second.repeated.empty() && !first.repeated.empty()) {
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
    add_pointwise_route(declared);
    const cuda::Formula formula{.join = join,
                                .propagate_nan = options.propagate_nan,
                                .alpha_a = first.alpha,
                                .alpha_b = second.alpha,
                                .beta = options.beta};
    return [formula](Session& session, Handed operands) {
      session.queue(cuda::Pointwise{formula, operands[0], operands[1], operands[2]});
    };
  })[0];
}

Tensor unary(std::string_view name, cuda::Curve curve, const Operand& a, const ElementwiseOptions& options,
             const CallOptions& call) {
  return run(name, call, [&](Call& declared) {
    return declare_unary(declared, "a", a, {.curve = curve, .alpha_a = options.alpha, .beta = options.beta});
  })[0];
}

}  // namespace

Tensor add(const Operand& a, const Operand& b, const ElementwiseOptions& options, const CallOptions& call) {
  return binary("add", cuda::Join::add, a, b, options, call);
}

Tensor multiply(const Operand& a, const Operand& b, const ElementwiseOptions& options, const CallOptions& call) {
  return binary("multiply", cuda::Join::multiply, a, b, options, call);
}

Tensor minimum(const Operand& a, const Operand& b, const ElementwiseOptions& options, const CallOptions& call) {
  return binary("minimum", cuda::Join::minimum, a, b, options, call);
}

Tensor maximum(const Operand& a, const Operand& b, const ElementwiseOptions& options, const CallOptions& call) {
  return binary("maximum", cuda::Join::maximum, a, b, options, call);
}

Tensor square_root(const Operand& a, const ElementwiseOptions& options, const CallOptions& call) {
  return unary("square_root", cuda::Curve::square_root, a, options, call);
}

Tensor complement(const Operand& a, const ElementwiseOptions& options, const CallOptions& call) {
  return unary("complement", cuda::Curve::complement, a, options, call);
}

Tensor scale(const Operand& x, double alpha, const CallOptions& call) {
  return run("scale", call, [&](Call& declared) { return declare_unary(declared, "x", x, {.alpha = alpha}); })[0];
}

}  // namespace restride::cudnn
