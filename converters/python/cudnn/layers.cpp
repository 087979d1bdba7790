#include <array>

#include "arguments.hpp"
#include "layout/message.hpp"
#include "restride/cudnn/batch_norm.hpp"
#include "restride/cudnn/dropout.hpp"
#include "restride/cudnn/softmax.hpp"

namespace restride::python {
namespace {

std::pair<cudnn::Activation, cudnn::ActivationOptions> read_activation(Arguments& a) {
  cudnn::Activation function{cudnn::ActivationKind::relu};
  cudnn::ActivationOptions options;
  a.read("function", function);
  a.read("propagate_nan", options.propagate_nan);
  a.read("alpha", options.alpha);
  a.read("beta", options.beta);
  return {function, options};
}

nb::object activation(Arguments& a) {
  const auto x = a.tensor("x");
  const auto given = read_activation(a);
  return a.run([&](const auto& call) { return cudnn::activation(x, given.first, given.second, call); });
}

nb::object activation_gradient(Arguments& a) {
  const std::array in{a.tensor("x"), a.tensor("y"), a.tensor("dy")};
  const auto given = read_activation(a);
  return a.run([&](const auto& call) {
    return cudnn::activation_gradient(in[0], in[1], in[2], given.first, given.second, call);
  });
}

cudnn::SoftmaxOptions read_softmax(Arguments& a) {
  using enum cudnn::SoftmaxMode;
  cudnn::SoftmaxOptions options;
  a.read("axes", options.axes);
  a.read("mode", options.mode, {{"accurate", accurate}, {"fast", fast}, {"log", log}});
  a.read("alpha", options.alpha);
  a.read("beta", options.beta);
  return options;
}

nb::object softmax(Arguments& a) {
  const auto x = a.tensor("x");
  const auto options = read_softmax(a);
  return a.run([&](const auto& call) { return cudnn::softmax(x, options, call); });
}

nb::object softmax_gradient(Arguments& a) {
  const std::array in{a.tensor("y"), a.tensor("dy")};
  const auto options = read_softmax(a);
  return a.run([&](const auto& call) { return cudnn::softmax_gradient(in[0], in[1], options, call); });
}

cudnn::BatchNormOptions read_batch_norm(Arguments& a) {
  cudnn::BatchNormOptions options;
  a.read("per_activation", options.per_activation);
  a.read("epsilon", options.epsilon);
  a.read("alpha", options.alpha);
  a.read("beta", options.beta);
  return options;
}

nb::object batch_norm(Arguments& a) {
  const std::array in{a.tensor("x"), a.vector("scale"), a.vector("bias"), a.vector("mean"), a.vector("variance")};
  const auto options = read_batch_norm(a);
  return a.run([&](const auto& call) { return cudnn::batch_norm(in[0], in[1], in[2], in[3], in[4], options, call); });
}

nb::object batch_norm_training(Arguments& a) {
  const std::array in{a.tensor("x"), a.vector("scale"), a.vector("bias")};
  const auto mean = a.optional_vector("running_mean");
  const auto variance = a.optional_vector("running_variance");
  if (mean.has_value() != variance.has_value()) {
    fail(ErrorCode::unsupported, "batch_norm_training: give both running_mean and running_variance, or neither");
  }
  std::optional<double> momentum;
  a.read("momentum", momentum);
  std::optional<cudnn::RunningStatistics> running;
  if (mean) {
    a.writes_last(2);
    running = {*mean, *variance};
    running->momentum = momentum.value_or(running->momentum);
  }
  const auto options = read_batch_norm(a);
  return a.run([&](const auto& call) {
    const auto result = cudnn::batch_norm_training(in[0], in[1], in[2], running, options, call);
    return std::vector{result.y, result.mean, result.inverse_deviation};
  });
}

nb::object batch_norm_gradient(Arguments& a) {
  const std::array in{a.tensor("x"), a.tensor("dy"), a.vector("scale"), a.vector("mean"),
                      a.vector("inverse_deviation")};
  const auto options = read_batch_norm(a);
  return a.run([&](const auto& call) {
    const auto gradients = cudnn::batch_norm_gradient(in[0], in[1], in[2], in[3], in[4], options, call);
    return std::vector{gradients.dx, gradients.dscale, gradients.dbias};
  });
}

nb::object dropout(Arguments& a) {
  const auto x = a.tensor("x");
  cudnn::DropoutOptions options;
  std::optional<std::int64_t> seed;
  a.read("probability", options.probability);
  a.read("seed", seed);
  options.seed = seed;
  return a.run([&](const auto& call) {
    const auto result = cudnn::dropout(x, options, call);
    return std::vector{result.y, result.mask};
  });
}

nb::object dropout_gradient(Arguments& a) {
  const std::array in{a.tensor("dy"), a.tensor("mask")};
  const double probability = a.number("probability");
  return a.run([&](const auto& call) { return cudnn::dropout_gradient(in[0], in[1], probability, call); });
}

const Bindings layers_bindings([](nb::module_& module) {
  define(module, "activation", activation);
  define(module, "activation_gradient", activation_gradient);
  define(module, "softmax", softmax);
  define(module, "softmax_gradient", softmax_gradient);
  define(module, "batch_norm", batch_norm);
  define(module, "batch_norm_training", batch_norm_training);
  define(module, "batch_norm_gradient", batch_norm_gradient);
  define(module, "dropout", dropout);
  define(module, "dropout_gradient", dropout_gradient);
});

}  // namespace
}  // namespace restride::python
