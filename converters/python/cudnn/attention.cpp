#include "restride/cudnn/attention.hpp"

#include "arguments.hpp"
#include "docstrings.hpp"
#include "restride/cudnn/dot_product_attention.hpp"
#include "sources.hpp"

namespace restride::python {
namespace {

using namespace nb::literals;

/// The Python class `AttentionWeights`. The array knows where the GPU work on the memory stands.
struct Layer {
  cudnn::AttentionWeights packed;
  Array space;
};

void construct_attention_weights(Layer* self, Arguments& a) {
  cudnn::AttentionSpec spec;
  std::optional<DType> dtype;
  a.read("heads", spec.heads);
  a.read("query_size", spec.query_size);
  a.read("key_size", spec.key_size);
  a.read("value_size", spec.value_size);
  a.read("query_projection", spec.query_projection);
  a.read("key_projection", spec.key_projection);
  a.read("value_projection", spec.value_projection);
  a.read("output_projection", spec.output_projection);
  a.read("bias", spec.bias);
  a.read("tf32", spec.tf32);
  a.read("dtype", dtype);
  spec.dtype = dtype.value_or(spec.dtype);
  const nb::handle name = a.take();
  const Device device = name ? Device::parse(nb::str(name).c_str()) : Device::cuda();
  const cudnn::AttentionWeights zeros = [&] {
    const WithoutGil released;
    return cudnn::AttentionWeights(spec, device);
  }();
  new (self) Layer{zeros, Usage().adopt(zeros.space())};  // Both are on the default stream.
}

void attention_load_pytorch(const Layer& layer, nb::handle parameters, nb::handle stream) {
  Sources sources(layer.space);
  const cudnn::NamedTensors named = sources.add_state_dict(parameters);
  sources.load(stream, [&](const Context& context) { layer.packed.load_pytorch(named, context); });
}

nb::dict parts(const Layer& layer) {
  nb::dict views;
  for (const auto& [name, view] : layer.packed.parts()) {
    views[name.c_str()] = layer.space.with(view);
  }
  return views;
}

nb::object attention(Arguments& a) {
  const auto q = a.tensor("q");
  const auto k = a.tensor("k");
  const auto v = a.tensor("v");
  const auto& layer = a.instance<Layer>("weights", "an AttentionWeights");
  a.include(layer.space);
  cudnn::AttentionOptions options;
  a.read("residual", options.residual);
  a.read("query_lengths", options.query_lengths);
  a.read("key_lengths", options.key_lengths);
  a.read("window_start", options.window_start);
  a.read("window_stop", options.window_stop);
  a.read("causal", options.causal);
  a.read("step", options.step);
  a.read("scale", options.scale);
  return a.run([&](const auto& call) { return cudnn::attention(q, k, v, layer.packed, options, call); });
}

cudnn::DotProductOptions read_dot_product(Arguments& a) {
  cudnn::DotProductOptions options;
  a.read("causal", options.causal);
  a.read("scale", options.scale);
  a.read("bias", options.bias);
  a.read("query_lengths", options.query_lengths);
  a.read("key_lengths", options.key_lengths);
  return options;
}

nb::object dot_product(Arguments& a) {
  const std::array in{a.tensor("q"), a.tensor("k"), a.tensor("v")};
  const auto options = read_dot_product(a);
  return a.run(
      [&](const auto& call) { return cudnn::scaled_dot_product_attention(in[0], in[1], in[2], options, call); });
}

nb::object dot_product_training(Arguments& a) {
  const std::array in{a.tensor("q"), a.tensor("k"), a.tensor("v")};
  const auto options = read_dot_product(a);
  return a.run([&](const auto& call) {
    const auto result = cudnn::scaled_dot_product_attention_training(in[0], in[1], in[2], options, call);
    return std::vector{result.y, result.statistics};
  });
}

nb::object dot_product_gradient(Arguments& a) {
  const std::array in{a.tensor("q"), a.tensor("k"),  a.tensor("v"),
                      a.tensor("y"), a.tensor("dy"), a.tensor("statistics")};
  auto options = read_dot_product(a);
  a.read("bias_gradient", options.bias_gradient);
  a.read("deterministic", options.deterministic);
  return a.run([&](const auto& call) {
    const auto d =
        cudnn::scaled_dot_product_attention_gradient(in[0], in[1], in[2], in[3], in[4], in[5], options, call);
    return Arguments::Results{d.dq, d.dk, d.dv, d.dbias};
  });
}

const Bindings attention_bindings([](nb::module_& module) {
  nb::class_<Layer>(module, "AttentionWeights", nb::is_final(), cudnn_doc::attention_weights)
      .def("__init__", constructor<12>("AttentionWeights", construct_attention_weights), "heads"_a.none() = 1,
           "query_size"_a.none() = 0, nb::kw_only(), "key_size"_a.none() = 0, "value_size"_a.none() = 0,
           "query_projection"_a.none() = 0, "key_projection"_a.none() = 0, "value_projection"_a.none() = 0,
           "output_projection"_a.none() = 0, "bias"_a.none() = true, "tf32"_a.none() = false,
           "dtype"_a.none() = "float32", "device"_a.none() = "cuda", "All zeros. The class describes the arguments.")
      .def_ro("space", &Layer::space, nb::rv_policy::copy, cudnn_doc::attention_space)
      .def_prop_ro("parts", parts, cudnn_doc::parts)
      .def("load_pytorch", attention_load_pytorch, "parameters"_a, nb::kw_only(), "stream"_a = nb::none(),
           cudnn_doc::attention_load_pytorch);
  define(module, "attention", attention);
  define(module, "scaled_dot_product_attention", dot_product);
  define(module, "scaled_dot_product_attention_training", dot_product_training);
  define(module, "scaled_dot_product_attention_gradient", dot_product_gradient);
});

}  // namespace
}  // namespace restride::python
