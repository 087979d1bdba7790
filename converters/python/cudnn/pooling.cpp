#include "restride/cudnn/pooling.hpp"

#include "arguments.hpp"

namespace restride::python {
namespace {

cudnn::PoolingOptions read_pooling(Arguments& a) {
  using enum cudnn::PoolingMode;
  cudnn::PoolingOptions options;
  a.read("window", options.window);
  a.read("stride", options.stride);
  a.read_padding(options.padding, options.same_padding);
  a.read("mode", options.mode,
         {{"max", max},
          {"max_deterministic", max_deterministic},
          {"average", average},
          {"average_without_padding", average_without_padding}});
  a.read("propagate_nan", options.propagate_nan);
  a.read("alpha", options.alpha);
  a.read("beta", options.beta);
  return options;
}

nb::object pooling(Arguments& a) {
  const auto x = a.tensor("x");
  const auto options = read_pooling(a);
  return a.run([&](const auto& call) { return cudnn::pooling(x, options, call); });
}

nb::object pooling_gradient(Arguments& a) {
  const auto x = a.tensor("x");
  const auto y = a.tensor("y");
  const auto dy = a.tensor("dy");
  const auto options = read_pooling(a);
  return a.run([&](const auto& call) { return cudnn::pooling_gradient(x, y, dy, options, call); });
}

const Bindings pooling_bindings([](nb::module_& module) {
  define(module, "pooling", pooling);
  define(module, "pooling_gradient", pooling_gradient);
});

}  // namespace
}  // namespace restride::python
