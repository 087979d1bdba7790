#pragma once

#include <string_view>

#include "restride/cudnn/roles.hpp"
#include "restride/layout.hpp"

// From the caller's letters to cuDNN's order of dimensions.
namespace restride::cudnn {

/// The batch, the channel, then the spatial axes of `axes`. The batch need not be among them.
Axes image_axes(const Axes& axes, const Roles& roles);

/// The output channel, the input channel, then the spatial axes: those that go with `image`, or the filter's own.
Axes filter_axes(const Axes& axes, const Roles& roles, const Axes& image = {});

/// All but the first two axes.
Axes spatial_axes(const Axes& axes);

/// The orders in which cuDNN works, for axes in its order of dimensions.
inline Order channels_first(const Axes& axes) { return Order(axes); }
Order channels_last(const Axes& axes);

/// The order in memory of a result that follows `input`. Where extent-1 or broadcast axes leave a choice, it is the
/// first that fits of row-major, column-major, channels-last and channels-first.
Order followed_order(const Layout& input, const Roles& roles);

/// A letter that `axes` lacks.
char unused_letter(const Axes& axes);

}  // namespace restride::cudnn
