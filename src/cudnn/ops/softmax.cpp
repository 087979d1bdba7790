#include "restride/cudnn/softmax.hpp"

#include <algorithm>

#include "cudnn/dispatch/stored_order.hpp"

namespace restride::cudnn {
namespace {

cudnnSoftmaxAlgorithm_t algorithm_of(SoftmaxMode mode) {
  switch (mode) {
    case SoftmaxMode::accurate:
      return CUDNN_SOFTMAX_ACCURATE;
    case SoftmaxMode::fast:
      return CUDNN_SOFTMAX_FAST;
    case SoftmaxMode::log:
      return CUDNN_SOFTMAX_LOG;
  }
  fail(ErrorCode::invalid_argument, "there is no softmax mode ", static_cast<int>(mode));
}

/// An order as three axes: what lies outside the softmax's axes, those themselves, and what lies inside them.
struct Rows {
  Rows(const Layout& layout, const Order& order, const Axes& axes) {
    for (const char axis : order.slowest_first().letters()) {
      const std::int64_t extent = layout.extent(axis);
      if (axes.contains(axis)) {
        adjacent = adjacent && (inner == 1 || extent == 1);
        length *= extent;
      } else {
        (length == 1 ? outer : inner) *= extent;
      }
    }
  }

  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
  bool adjacent = true;  ///< Whether the softmax's axes are neighbours. If not, the rest means nothing.
};

/// What the operation and its gradient share.
struct Softmax {
  /// Adds the routes, once the operands have been declared.
  Softmax(Call& call, const SoftmaxOptions& options)
      : axes(options.axes.rank() > 0 ? options.axes : Axes(concat(call.roles().channel))),
        algorithm(algorithm_of(options.mode)) {
    const Argument& first = call.arguments().front();
    require_axes(first.layout.axes(), axes);
    std::vector<Order> orders;
    for (const Order& order : stored_orders(call)) {
      const Rows rows(first.layout, order, axes);
      if (rows.adjacent) {
        orders.push_back(order);
      }
      if (!rows.adjacent || rows.inner > 1) {
        orders.push_back(gathered(order, axes));
      }
    }
    // Contiguous rows take as long as a copy. A strided row is left to one thread, which walks it three times.
    add_order_routes(call, orders, cudnn_kernel, [&](const Order& order) {
      const Rows rows(first.layout, order, axes);
      const double passes = 4 * pass_microseconds(first.layout.size() * first.dtype.size());
      return rows.inner > 1 ? std::max(passes, 0.35 * static_cast<double>(rows.length)) : 0;
    });
    allow_split_outside(call, axes);
    call.key().add(algorithm, axes.letters());
  }

  [[nodiscard]] std::pair<cudnnSoftmaxMode_t, cudnnTensorDescriptor_t> describe(Session& session,
                                                                                const TensorView& view) const {
    const Rows rows(view.layout(), view.layout().memory_order(), axes);
    return {rows.inner == 1 ? CUDNN_SOFTMAX_MODE_INSTANCE : CUDNN_SOFTMAX_MODE_CHANNEL,
            tensor_descriptor(session, reshaped(view, {rows.outer, rows.length, rows.inner}))};
  }

  Axes axes;
  cudnnSoftmaxAlgorithm_t algorithm;
};

}  // namespace

Tensor softmax(const Operand& x, const SoftmaxOptions& options, const CallOptions& call) {
  return run("softmax", call, [&](Call& declared) -> Body {
    floating_input(declared, "x", x, stored_axes(x.layout(), call.roles));
    matching_result(declared, "y", x.layout(), options.beta, {"x"});
    return [&, problem = Softmax(declared, options)](Session& session, Handed operands) {
      const auto [mode, described] = problem.describe(session, operands[0]);
      RESTRIDE_CUDNN_CALL(cudnnSoftmaxForward, session.handle(), problem.algorithm, mode,
                          Scalar(options.alpha, x.dtype()).get(), described, operands[0].data(),
                          Scalar(options.beta, x.dtype()).get(), described, operands[1].mutable_data());
    };
  })[0];
}

Tensor softmax_gradient(const Operand& y, const Operand& dy, const SoftmaxOptions& options, const CallOptions& call) {
  return run("softmax_gradient", call, [&](Call& declared) -> Body {
    floating_input(declared, "y", y, stored_axes(y.layout(), call.roles));
    matching_input(declared, "dy", dy);
    matching_result(declared, "dx", y.layout(), options.beta, {"dy"});
    return [&, problem = Softmax(declared, options)](Session& session, Handed operands) {
      const auto [mode, described] = problem.describe(session, operands[0]);
      RESTRIDE_CUDNN_CALL(cudnnSoftmaxBackward, session.handle(), problem.algorithm, mode,
                          Scalar(options.alpha, y.dtype()).get(), described, operands[0].data(), described,
                          operands[1].data(), Scalar(options.beta, y.dtype()).get(), described,
                          operands[2].mutable_data());
    };
  })[0];
}

}  // namespace restride::cudnn
