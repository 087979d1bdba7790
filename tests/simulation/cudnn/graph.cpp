#include "simulation/cudnn/graph.hpp"

#include <algorithm>
#include <cmath>

namespace restride::simulation {
namespace {

std::int64_t add_tensor(Graph& graph, const Descriptor& operation, cudnnBackendAttributeName_t name) {
  const Descriptor& descriptor = operation.child(name, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  const auto id = descriptor.value<std::int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID);
  const GraphTensor tensor{{concat("tensor ", id), descriptor.value<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE),
                            descriptor.list<std::int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS),
                            descriptor.list<std::int64_t>(CUDNN_ATTR_TENSOR_STRIDES)},
                           descriptor.value<std::int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT),
                           descriptor.flag(CUDNN_ATTR_TENSOR_IS_VIRTUAL),
                           descriptor.flag(CUDNN_ATTR_TENSOR_IS_BY_VALUE)};
  const GraphTensor& known = graph.tensors.emplace(id, tensor).first->second;
  require(known.type == tensor.type && known.dims == tensor.dims && known.strides == tensor.strides &&
              known.is_virtual == tensor.is_virtual,
          CUDNN_STATUS_BAD_PARAM_DUPLICATED_ENTRIES, "two different tensors have the id ", id);
  return id;
}

struct ConvolutionNames {
  Convolution::Role written;
  cudnnBackendAttributeName_t alpha, beta, descriptor;
  std::array<cudnnBackendAttributeName_t, 3> tensors;
};

ConvolutionNames names_for(cudnnBackendDescriptorType_t kind) {
  switch (kind) {
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
      return {Convolution::y,
              CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
              CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
              CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
              {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
               CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y}};
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
      return {Convolution::x,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
              {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
               CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY}};
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
      return {Convolution::w,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
              {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
               CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY}};
    default:
      throw Refusal{CUDNN_STATUS_NOT_SUPPORTED, concat("operations of kind ", int{kind}, " are not simulated")};
  }
}

Operation convolution_from(Graph& graph, const Descriptor& operation) {
  const ConvolutionNames names = names_for(operation.kind);
  const Descriptor& settings = operation.child(names.descriptor, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  Convolution convolution{
      .written = names.written,
      .flips = settings.value<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CONVOLUTION,
      .alpha = operation.number(names.alpha, 1),
      .beta = operation.number(names.beta, 0)};
  Dims inputs;
  for (const auto role : {Convolution::x, Convolution::w, Convolution::y}) {
    convolution.tensors[role] = add_tensor(graph, operation, names.tensors[role]);
    if (role != names.written) {
      inputs.push_back(convolution.tensors[role]);
    }
  }
  convolution.window = {spatial(graph.tensors.at(convolution.tensors[Convolution::w]).dims),
                        settings.list<std::int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
                        settings.list<std::int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS),
                        settings.list<std::int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS)};
  if (names.written != Convolution::y &&
      convolution.window.padding != settings.list<std::int64_t>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS)) {
    throw Refusal{CUDNN_STATUS_INTERNAL_ERROR, "real engines give wrong gradients when the padding is uneven"};
  }
  if (const Window& window = convolution.window;
      names.written == Convolution::x && product(window.strides) > 1 && product(window.dilations) > 1) {
    throw Refusal{CUDNN_STATUS_INTERNAL_ERROR, "real engines crash on a data gradient that is strided and dilated"};
  }
  return {convolution, settings.value<cudnnDataType_t>(CUDNN_ATTR_CONVOLUTION_COMP_TYPE), inputs,
          convolution.tensors[names.written]};
}

Operation pointwise_from(Graph& graph, const Descriptor& operation) {
  const Descriptor& settings =
      operation.child(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  const Pointwise pointwise{.mode = settings.value<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE),
                            .scales = {operation.number(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, 1),
                                       operation.number(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, 1)},
                            .lower_clip = settings.number(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP, 0),
                            .upper_clip = settings.number(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, HUGE_VAL),
                            .lower_slope = settings.number(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, 0),
                            .elu_alpha = settings.number(CUDNN_ATTR_POINTWISE_ELU_ALPHA, 1),
                            .propagates_nan = settings.has(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION) &&
                                              settings.value<cudnnNanPropagation_t>(
                                                  CUDNN_ATTR_POINTWISE_NAN_PROPAGATION) == CUDNN_PROPAGATE_NAN};
  Dims inputs{add_tensor(graph, operation, CUDNN_ATTR_OPERATION_POINTWISE_XDESC)};
  if (operation.has(CUDNN_ATTR_OPERATION_POINTWISE_BDESC)) {
    inputs.push_back(add_tensor(graph, operation, CUDNN_ATTR_OPERATION_POINTWISE_BDESC));
  }
  return {pointwise, settings.value<cudnnDataType_t>(CUDNN_ATTR_POINTWISE_MATH_PREC), inputs,
          add_tensor(graph, operation, CUDNN_ATTR_OPERATION_POINTWISE_YDESC)};
}

}  // namespace

Graph graph_from(const Descriptor& descriptor) {
  Graph graph;
  std::vector<Operation> waiting;
  for (const auto& operation : descriptor.at(CUDNN_ATTR_OPERATIONGRAPH_OPS).children) {
    const bool is_pointwise = operation->kind == CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR;
    waiting.push_back((is_pointwise ? pointwise_from : convolution_from)(graph, *operation));
  }
  const auto is_pending = [&](std::int64_t id) { return std::ranges::count(waiting, id, &Operation::output) > 0; };
  while (!waiting.empty()) {
    const auto ready = std::ranges::find_if(
        waiting, [&](const Operation& operation) { return std::ranges::none_of(operation.inputs, is_pending); });
    require(ready != waiting.end(), CUDNN_STATUS_BAD_PARAM, "the graph has a cycle");
    graph.operations.push_back(*ready);
    waiting.erase(ready);
  }
  return graph;
}

}  // namespace restride::simulation
