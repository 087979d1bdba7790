#pragma once

#include "layout/rearrangement.hpp"
#include "restride/tensor.hpp"

namespace restride {

/// `copy_to`: checks the call, then runs it on the right back end, staging it if it crosses between devices.
void copy(const Tensor& source, const Tensor& destination, const Context& context, const Transform& transform = {});

/// Into a destination with any strides.
void copy_rearranged(const Tensor& source, const Rearrangement& plan, const Tensor& destination,
                     const Context& context);

/// New memory for the elements of `like`, dense and in its memory order.
Tensor empty_like(const Layout& like, DType dtype, Device device, const Context& context);

}  // namespace restride
