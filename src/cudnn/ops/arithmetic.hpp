#pragma once

#include "cudnn/runtime/session.hpp"
#include "restride/cudnn/elementwise.hpp"

// Steps that several operations share. The views are dense, and have their axes in cuDNN's order.
namespace restride::cudnn {

/// `c = operation(alpha * a, alpha_b * b) + beta * c`. Only b may have extent 1 where c has not, and only a may be c
/// without the other. A unary operation takes a twice.
void combine(Session& session, cudnnOpTensorOp_t operation, const ElementwiseOptions& options, const TensorView& a,
             const TensorView& b, const TensorView& c);

/// `y = alpha * x + beta * y`, for views with one layout, which may be the same. One may be float32 while the other has
/// 16 bits.
void blend(Session& session, double alpha, const TensorView& x, double beta, const TensorView& y);

/// x itself, or a float32 copy of it if it is bfloat16, for the calls that are not documented to take that.
TensorView widened(Session& session, const TensorView& x);

}  // namespace restride::cudnn
