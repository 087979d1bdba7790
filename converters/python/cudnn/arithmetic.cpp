#include "arguments.hpp"
#include "restride/cudnn/convolution.hpp"
#include "restride/cudnn/elementwise.hpp"
#include "restride/cudnn/reduction.hpp"

namespace restride::python {
namespace {

template <auto operation>
nb::object unary(Arguments& a) {
  const auto x = a.tensor("a");
  cudnn::ElementwiseOptions options;
  a.read("alpha", options.alpha);
  a.read("beta", options.beta);
  return a.run([&](const auto& call) { return operation(x, options, call); });
}

template <auto operation>
nb::object binary(Arguments& a) {
  const auto first = a.tensor("a");
  const auto second = a.tensor("b");
  cudnn::ElementwiseOptions options;
  a.read("alpha", options.alpha);
  a.read("alpha_b", options.alpha_b);
  a.read("beta", options.beta);
  a.read("propagate_nan", options.propagate_nan);
  return a.run([&](const auto& call) { return operation(first, second, options, call); });
}

nb::object scale(Arguments& a) {
  const auto x = a.tensor("x");
  const double alpha = a.number("alpha");
  return a.run([&](const auto& call) { return cudnn::scale(x, alpha, call); });
}

cudnn::ReductionOptions read_reduction(Arguments& a, cudnn::ReductionMode usual) {
  using enum cudnn::ReductionMode;
  cudnn::ReductionOptions options{.mode = usual};
  a.read("axes", options.axes);
  a.read("mode", options.mode,
         {{"sum", sum},
          {"product", product},
          {"min", min},
          {"max", max},
          {"absolute_max", absolute_max},
          {"mean", mean},
          {"norm1", norm1},
          {"norm2", norm2},
          {"product_without_zeros", product_without_zeros}});
  a.read("propagate_nan", options.propagate_nan);
  a.read("alpha", options.alpha);
  a.read("beta", options.beta);
  return options;
}

nb::object reduce(Arguments& a) {
  const auto x = a.tensor("x");
  const auto options = read_reduction(a, cudnn::ReductionMode::sum);
  return a.run([&](const auto& call) { return cudnn::reduce(x, options, call); });
}

nb::object reduce_with_indices(Arguments& a) {
  const auto x = a.tensor("x");
  const auto options = read_reduction(a, cudnn::ReductionMode::max);
  return a.run([&](const auto& call) {
    const auto found = cudnn::reduce_with_indices(x, options, call);
    return std::vector{found.values, found.indices};
  });
}

nb::object bias_gradient(Arguments& a) {
  const auto dy = a.tensor("dy");
  cudnn::BiasGradientOptions options;
  a.read("alpha", options.alpha);
  a.read("beta", options.beta);
  return a.run([&](const auto& call) { return cudnn::convolution_bias_gradient(dy, options, call); });
}

const Bindings arithmetic_bindings([](nb::module_& module) {
  define(module, "add", binary<cudnn::add>);
  define(module, "multiply", binary<cudnn::multiply>);
  define(module, "minimum", binary<cudnn::minimum>);
  define(module, "maximum", binary<cudnn::maximum>);
  define(module, "square_root", unary<cudnn::square_root>);
  define(module, "complement", unary<cudnn::complement>);
  define(module, "scale", scale);
  define(module, "reduce", reduce);
  define(module, "reduce_with_indices", reduce_with_indices);
  define(module, "convolution_bias_gradient", bias_gradient);
});

}  // namespace
}  // namespace restride::python
