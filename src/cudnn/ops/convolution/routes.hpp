#pragma once

#include "cudnn/dispatch/call.hpp"
#include "cudnn/ops/convolution/problem.hpp"

namespace restride::cudnn {

/// Adds the routes of a convolution whose operands are all declared, and sets the window that cuDNN is shown
/// on them. The layouts are in cuDNN's order.
void add_routes(Call& call, Convolution& convolution, const Layout& x, const Layout& filter, const Layout& y);

}  // namespace restride::cudnn
