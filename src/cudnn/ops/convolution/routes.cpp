#include "cudnn/ops/convolution/routes.hpp"

#include <algorithm>

namespace restride::cudnn {
namespace {

/// int8 engines are channels-last, and read each group's channels 4 at a time; some read 16.
void add_integer_routes(Call& call, std::int64_t groups) {
  for (const std::int64_t multiple : {4, 16}) {
    Route& route = call.route(multiple == 4 ? "channels-last" : "channels-last in sixteens", channels_last);
    for (std::size_t i = 0; i < route.forms.size(); ++i) {
      const Axes& axes = call.arguments()[i].layout.axes();
      const bool is_filter = i == 1;
      route.forms[i].padding = is_filter ? std::vector<Padding>{{axes[0], multiple, groups}, {axes[1], multiple}}
                                         : std::vector<Padding>{{axes[1], multiple, groups}};
    }
  }
}

/// Tensor cores read channels last. Given channels first, cuDNN converts all three tensors itself, which on an H200
/// cost 1.2 to 1.8 times as much as a copy of each.
double own_conversions(const Call& call) {
  double microseconds = 0;
  for (const Argument& argument : call.arguments().first(Convolution::result + 1)) {
    microseconds += copy_microseconds(argument.layout.size() * argument.dtype.size());
  }
  return 1.5 * microseconds;
}

/// On an H200, a float64 convolution did 1.1 million multiply-adds a microsecond, and took 1.4 times as long in any
/// order whose last axis was not the innermost.
double float64_slowdown(const Layout& filter, const Layout& y) {
  const double per_output = static_cast<double>(filter.size()) / static_cast<double>(filter.extents()[0]);
  return 0.4 * static_cast<double>(y.size()) * per_output / 1.1e6;
}

/// The zeros that stand in for what cuDNN gets wrong in a gradient.
struct Extension {
  std::vector<Padding> of_x;
  std::vector<Padding> of_y;
  std::vector<Spacing> of_filter;
};

/// Many engines take a gradient with uneven padding, and give wrong values. So they are shown the padding before on
/// both sides, and x or y is extended to make up for the difference.
Extension even_out(SlidingWindow& window, const Layout& x) {
  constexpr std::string_view purpose = "even padding for a gradient";
  Extension extension;
  const PerAxis positions = window.positions(x);
  for (int i = 0; i < window.space.rank(); ++i) {
    const std::int64_t reached = ((positions[i] - 1) * window.stride[i]) + window.reach(i);
    const std::int64_t spare = x.extents()[2 + i] + (2 * window.before[i]) - reached;
    if (spare < 0) {
      extension.of_x.push_back({window.space[i], x.extents()[2 + i] - spare, 1, purpose});
    } else if (spare >= window.stride[i]) {
      extension.of_y.push_back({window.space[i], positions[i] + (spare / window.stride[i]), 1, purpose});
    }
  }
  window.after = window.before;
  return extension;
}

/// cuDNN 9.14 may crash or hang on a data gradient that has both a stride and a dilation. So it is shown a filter
/// with the dilation written out.
std::vector<Spacing> write_out_dilation(SlidingWindow& window, const Layout& filter) {
  std::vector<Spacing> spacing;
  for (int i = 0; std::ranges::max(window.stride) > 1 && i < window.space.rank(); ++i) {
    if (window.size[i] > 1 && window.dilation[i] > 1) {
      spacing.push_back({filter.axes()[2 + i], window.dilation[i]});
    }
    window.size[i] = window.reach(i);
    window.dilation[i] = 1;
  }
  return spacing;
}

/// Amends the forms of a gradient's operands. An addend is handed over as the result is.
void amend_gradient(Route& route, const Convolution& convolution, const Extension& extension, const Layout& filter) {
  const bool of_filter = convolution.direction == Direction::filter_gradient;
  route.forms[of_filter ? 1 : 0].padding = extension.of_y;
  if (of_filter) {
    route.forms[0].padding = extension.of_x;
  } else {
    route.forms[1].spacing = extension.of_filter;
  }
  const std::size_t last = convolution.has_addend() ? Convolution::addend : Convolution::result;
  for (std::size_t i = Convolution::result; i <= last; ++i) {
    if (!of_filter) {
      route.forms[i].padding = extension.of_x;
    } else if (convolution.options.flip && !convolution.reverses && std::ranges::max(convolution.window.size) > 1) {
      route.forms[i].flips = filter.axes().letters().substr(2);
    }
  }
}

}  // namespace

void add_routes(Call& call, Convolution& convolution, const Layout& x, const Layout& filter, const Layout& y) {
  const ConvolutionOptions& options = convolution.options;
  const DType dtype = convolution.operand_type;
  const bool depthwise = options.groups > 1 && filter.extents()[1] == 1;
  const bool is_gradient = convolution.direction != Direction::forward;
  Extension extension = is_gradient ? even_out(convolution.window, x) : Extension{};
  if (convolution.direction == Direction::data_gradient) {
    extension.of_filter = write_out_dilation(convolution.window, filter);
  }
  const auto add = [&](const char* name, Order (*order_of)(const Axes&), double penalty) {
    Route& route = call.route(name, order_of, penalty);
    if (is_gradient) {
      amend_gradient(route, convolution, extension, filter);
    }
  };
  if (dtype == int8) {
    add_integer_routes(call, options.groups);
  } else if (dtype == float64 || (dtype == float32 && !options.tf32)) {
    add("channels-first", channels_first, 0);
    add("channels-last", channels_last, dtype == float64 ? float64_slowdown(filter, y) : 0);
  } else {
    add("channels-last", channels_last, 0);
    add("channels-first", channels_first, depthwise ? 0 : own_conversions(call));
  }
}

}  // namespace restride::cudnn
