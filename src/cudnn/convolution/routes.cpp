#include "cudnn/convolution/routes.hpp"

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

}  // namespace

void add_routes(Call& call, const Convolution& convolution, const Layout& filter, const Layout& y) {
  const ConvolutionOptions& options = convolution.options;
  const DType dtype = convolution.operand_type;
  const bool depthwise = options.groups > 1 && filter.extents()[1] == 1;
  const auto add = [&](const char* name, Order (*order_of)(const Axes&), double penalty) {
    Route& route = call.route(name, order_of, penalty);
    if (convolution.direction == Direction::filter_gradient && options.flip && !convolution.reverses) {
      for (std::size_t i = Convolution::result; i < route.forms.size(); ++i) {
        route.forms[i].flips = filter.axes().letters().substr(2);
      }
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
