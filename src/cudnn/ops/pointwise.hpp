#pragma once

#include "cuda/layers/work.hpp"
#include "cudnn/dispatch/call.hpp"
#include "restride/cudnn/activation.hpp"

// What the operations on restride's pointwise kernel share. cuDNN's own ran at half of copy speed on an H200.
namespace restride::cudnn {

/// The activation alone, with its coefficient or the default. Throws for a coefficient that is not finite, or that its
/// kind has no use for.
cuda::Formula formula_of(const Activation& activation);

/// Adds the one route of a call whose last operand is its result. Every dense operand stays in its own order.
void add_pointwise_route(Call& call);

/// Declares all of an operation on one tensor.
Body declare_unary(Call& call, std::string_view name, const Tensor& x, const cuda::Formula& formula);

/// Sets `y = value + beta * y`.
void fill(Session& session, const TensorView& y, double value, double beta = 0);

}  // namespace restride::cudnn
