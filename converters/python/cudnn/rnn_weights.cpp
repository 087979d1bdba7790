#include "rnn_weights.hpp"

#include <nanobind/stl/string.h>

#include "docstrings.hpp"
#include "sources.hpp"

namespace restride::python {
namespace {

using namespace nb::literals;

void construct_rnn_weights(Weights* self, Arguments& a) {
  using cudnn::RnnAlgorithm;
  using cudnn::RnnBias;
  using enum cudnn::RnnCell;
  cudnn::RnnSpec spec;
  std::optional<DType> dtype;
  a.read("cell", spec.cell, {{"relu", relu}, {"tanh", tanh}, {"lstm", lstm}, {"gru", gru}});
  a.read("input_size", spec.input_size);
  a.read("hidden_size", spec.hidden_size);
  a.read("projection_size", spec.projection_size);
  a.read("layers", spec.layers);
  a.read("bidirectional", spec.bidirectional);
  a.read(
      "bias", spec.bias,
      {{"none", RnnBias::none}, {"input", RnnBias::input}, {"recurrent", RnnBias::recurrent}, {"both", RnnBias::both}});
  a.read("skip_input", spec.skip_input);
  a.read("dtype", dtype);
  a.read("algorithm", spec.algorithm,
         {{"standard", RnnAlgorithm::standard},
          {"persistent_static", RnnAlgorithm::persistent_static},
          {"persistent_dynamic", RnnAlgorithm::persistent_dynamic},
          {"persistent_small", RnnAlgorithm::persistent_small}});
  a.read("tf32", spec.tf32);
  spec.dtype = dtype.value_or(spec.dtype);
  const nb::handle name = a.take();
  const Device device = name ? Device::parse(nb::str(name).c_str()) : Device::cuda();
  const cudnn::RnnWeights zeros = [&] {
    const WithoutGil released;
    return cudnn::RnnWeights(spec, device);
  }();
  new (self) Weights(zeros, Usage().adopt(zeros.space()));  // Both are on the default stream.
}

void load_pytorch(const Weights& weights, nb::handle parameters, nb::handle stream) {
  Sources sources(weights.space);
  const cudnn::NamedTensors named = sources.add_state_dict(parameters);
  sources.load(stream, [&](const Context& context) { weights.packed.load_pytorch(named, context); });
}

void load_keras(const Weights& weights, const nb::iterable& arrays, bool reset_after, nb::handle stream) {
  Sources sources(weights.space);
  std::vector<Tensor> listed;
  for (const nb::handle array : arrays) {
    listed.push_back(sources.add(array));
  }
  sources.load(stream, [&](const Context& context) { weights.packed.load_keras(listed, reset_after, context); });
}

nb::dict to_pytorch(const Weights& weights, nb::handle stream) {
  Usage usage;
  usage.add(weights.space);
  const cudnn::NamedTensors named = weights.packed.to_pytorch(usage.begin(stream.is_none() ? nb::handle() : stream));
  usage.end();
  nb::dict parameters;
  for (const auto& [name, tensor] : named) {
    parameters[name.c_str()] = usage.adopt(tensor);
  }
  return parameters;
}

nb::dict gates(const Weights& weights) {
  nb::dict views;
  for (const auto& [name, view] : weights.packed.gates()) {
    views[name.c_str()] = weights.space.with(view);
  }
  return views;
}

const Bindings rnn_weights_bindings([](nb::module_& module) {
  nb::class_<Weights>(module, "RnnWeights", nb::is_final(), cudnn_doc::rnn_weights)
      .def("__init__", constructor<12>("RnnWeights", construct_rnn_weights), "cell"_a.none() = "lstm",
           "input_size"_a.none() = 0, "hidden_size"_a.none() = 0, nb::kw_only(), "projection_size"_a.none() = 0,
           "layers"_a.none() = 1, "bidirectional"_a.none() = false, "bias"_a.none() = "both",
           "skip_input"_a.none() = false, "dtype"_a.none() = "float32", "algorithm"_a.none() = "standard",
           "tf32"_a.none() = false, "device"_a.none() = "cuda", "All zeros. The class describes the arguments.")
      .def_prop_ro(
          "space", [](const Weights& weights) { return weights.space; }, cudnn_doc::rnn_space)
      .def_prop_ro("gates", gates, cudnn_doc::gates)
      .def(
          "over", [](const Weights& weights, const Array& space) { return Weights(weights.packed, space); }, "space"_a,
          cudnn_doc::over)
      .def("load_pytorch", load_pytorch, "parameters"_a, nb::kw_only(), "stream"_a = nb::none(),
           cudnn_doc::rnn_load_pytorch)
      .def("load_keras", load_keras, "weights"_a, nb::kw_only(), "reset_after"_a = true, "stream"_a = nb::none(),
           cudnn_doc::load_keras)
      .def("to_pytorch", to_pytorch, nb::kw_only(), "stream"_a = nb::none(), cudnn_doc::to_pytorch);
});

}  // namespace
}  // namespace restride::python
