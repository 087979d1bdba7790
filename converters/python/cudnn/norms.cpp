#include "restride/cudnn/norms.hpp"

#include <array>

#include "arguments.hpp"

namespace restride::python {
namespace {

/// Which elements share their statistics: the axes, or the number of groups.
template <class Sets>
Sets read_sets(Arguments& a) {
  Sets sets{};
  a.read(std::is_same_v<Sets, Axes> ? "axes" : "groups", sets);
  return sets;
}

cudnn::NormOptions read_norm(Arguments& a) {
  cudnn::NormOptions options;
  a.read("epsilon", options.epsilon);
  return options;
}

template <class Sets, auto Norm>
nb::object norm(Arguments& a) {
  const auto x = a.tensor("x");
  const auto sets = read_sets<Sets>(a);
  const std::array parameters{a.optional_vector("scale"), a.optional_vector("bias")};
  const auto options = read_norm(a);
  return a.run([&](const auto& call) { return Norm(x, sets, parameters[0], parameters[1], options, call); });
}

nb::object rms_norm(Arguments& a) {
  const auto x = a.tensor("x");
  const auto axes = read_sets<Axes>(a);
  const auto scale = a.optional_vector("scale");
  const auto options = read_norm(a);
  return a.run([&](const auto& call) { return cudnn::rms_norm(x, axes, scale, options, call); });
}

template <class Sets, auto Gradient, int Count>
nb::object norm_gradient(Arguments& a) {
  const std::array in{a.tensor("x"), a.tensor("dy")};
  const auto sets = read_sets<Sets>(a);
  const auto scale = a.optional_vector("scale");
  const auto options = read_norm(a);
  return a.run([&](const auto& call) {
    const cudnn::NormGradients d = Gradient(in[0], in[1], sets, scale, options, call);
    Arguments::Results results{d.dx, d.dscale, d.dbias};
    results.resize(Count);
    return results;
  });
}

const Bindings norms_bindings([](nb::module_& module) {
  define(module, "layer_norm", norm<Axes, cudnn::layer_norm>);
  define(module, "rms_norm", rms_norm);
  define(module, "group_norm", norm<std::int64_t, cudnn::group_norm>);
  define(module, "layer_norm_gradient", norm_gradient<Axes, cudnn::layer_norm_gradient, 3>);
  define(module, "rms_norm_gradient", norm_gradient<Axes, cudnn::rms_norm_gradient, 2>);
  define(module, "group_norm_gradient", norm_gradient<std::int64_t, cudnn::group_norm_gradient, 3>);
});

}  // namespace
}  // namespace restride::python
