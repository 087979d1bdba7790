// Reductions run on restride's own kernel. On an H100, cudnnReduceTensor took from 371 to 15,800 microseconds, by the
// order in memory, to sum the channels of 51 MB.
#include "restride/cudnn/reduction.hpp"

#include <cmath>

#include "cudnn/dispatch/stored_order.hpp"
#include "cudnn/ops/pointwise.hpp"
#include "restride/cudnn/convolution.hpp"

namespace restride::cudnn {
namespace {

using cuda::Fold;
using cuda::Term;

struct Recipe {
  Fold fold;
  Term term = Term::plain;
  double factor = 1;
};

Recipe recipe_of(ReductionMode mode, std::int64_t count) {
  switch (mode) {
    case ReductionMode::sum:
      return {Fold::sum};
    case ReductionMode::product:
      return {Fold::product};
    case ReductionMode::min:
      return {Fold::max, Term::negated, -1};
    case ReductionMode::max:
      return {Fold::max};
    case ReductionMode::mean:
      return {Fold::sum, Term::plain, count > 0 ? 1 / static_cast<double>(count) : NAN};
    case ReductionMode::absolute_max:
      return {Fold::max, Term::absolute};
    case ReductionMode::norm1:
      return {Fold::sum, Term::absolute};
    case ReductionMode::norm2:
      return {Fold::sum, Term::square};
    case ReductionMode::product_without_zeros:
      return {Fold::product, Term::zero_as_one};
  }
  fail(ErrorCode::invalid_argument, "there is no reduction mode ", static_cast<int>(mode));
}

/// `reduced` may have axes that x lacks.
Body declare(Call& call, std::string_view name, const Tensor& x, const Axes& reduced, const ReductionOptions& options,
             bool indexed) {
  const Axes axes = concat(stored_axes(x.layout(), call.roles()), without(reduced, x.layout().axes()));
  const Layout input = floating_input(call, name, x, axes);
  std::vector<std::int64_t> extents(input.extents().begin(), input.extents().end());
  std::int64_t count = 1;
  for (const char axis : reduced.letters()) {
    count *= std::exchange(extents[axes.position(axis)], 1);
  }
  const Recipe recipe = recipe_of(options.mode, count);
  const Layout like = Layout(Format(axes.letters()), extents).conform(without(x.layout().axes(), reduced));
  call.result({"y", axes, extents, x.dtype(), like, options.beta != 0});
  if (indexed) {
    call.result({"indices", axes, extents, int32, like});
  }
  add_order_routes(call, stored_orders(call), "restride's reduction kernel");
  if (options.mode != ReductionMode::min && options.mode != ReductionMode::max) {
    call.allow_empty();
  }
  allow_split_outside(call, reduced);
  call.key().add(options.mode, reduced.letters());
  return [=](Session& session, Handed operands) {
    const double alpha = options.alpha * recipe.factor;
    if (count == 0) {
      fill(session, operands[1], alpha * (recipe.fold == Fold::product ? 1 : 0), options.beta);
      return;
    }
    session.queue(cuda::Reduction{operands[0], reduced, recipe.fold, recipe.term, options.propagate_nan, alpha,
                                  options.beta, operands[1].mutable_data(),
                                  indexed ? static_cast<std::int32_t*>(operands[2].mutable_data()) : nullptr});
  };
}

Axes reduced_axes(const Tensor& x, const Axes& named) {
  const Axes& axes = x.layout().axes();
  require_axes(axes, named);
  if (axes.rank() == 0) {
    return concat(unused_letter(axes));
  }
  return named.rank() > 0 ? named : axes;
}

}  // namespace

Tensor reduce(const Operand& x, const ReductionOptions& options, const CallOptions& call) {
  return run("reduce", call, [&](Call& declared) {
    return declare(declared, "x", x, reduced_axes(x, options.axes), options, false);
  })[0];
}

Extremes reduce_with_indices(const Operand& x, const ReductionOptions& options, const CallOptions& call) {
  const std::vector<Tensor> results = run("reduce_with_indices", call, [&](Call& declared) {
    if (options.mode != ReductionMode::min && options.mode != ReductionMode::max) {
      fail(ErrorCode::invalid_argument, "only the modes min and max have indices");
    }
    return declare(declared, "x", x, reduced_axes(x, options.axes), options, true);
  });
  return {results[0], results[1]};
}

Tensor convolution_bias_gradient(const Operand& dy, const BiasGradientOptions& options, const CallOptions& call) {
  return run("convolution_bias_gradient", call, [&](Call& declared) {
    const Axes reduced = without(image_axes(dy.layout().axes(), call.roles), concat(call.roles.channel));
    return declare(declared, "dy", dy, reduced, {.alpha = options.alpha, .beta = options.beta}, false);
  })[0];
}

}  // namespace restride::cudnn
