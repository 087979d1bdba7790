#include <array>
#include <optional>
#include <utility>

#include "cudnn/ops/convolution/problem.hpp"
#include "cudnn/ops/pointwise.hpp"

namespace restride::cudnn {
namespace {

/// cuDNN names the same parts differently in each direction.
struct OperationNames {
  cudnnBackendDescriptorType_t type;
  Node::Name alpha, beta, window, first, second, result;
};

constexpr std::array<OperationNames, 3> names_by_direction{{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW},
}};

Node operand_node(Graph& graph, Handed operands, std::size_t slot) {
  return graph.operand(slot, operands[slot].layout(), operands[slot].dtype());
}

Node window_node(const Convolution& convolution, Handed operands) {
  const bool of_patches = operands.route != nullptr && operands.route->forms[convolution.x()].patches;
  const PerAxis zeros(convolution.shown.size.size(), 0);
  const PerAxis ones(zeros.size(), 1);
  const SlidingWindow window = of_patches ? SlidingWindow{{}, ones, ones, zeros, zeros, ones} : convolution.shown;
  const PerAxis stride = at_least_2d(window.stride, 1);
  const cudnnConvolutionMode_t mode = convolution.reverses ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION;
  return Node(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, data_type(convolution.sum_type))
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, static_cast<std::int64_t>(stride.size()))
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, at_least_2d(window.before, 0))
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, at_least_2d(window.after, 0))
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, at_least_2d(window.dilation, 1))
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, stride)
      .finalize();
}

void add_convolution(Graph& graph, const Convolution& convolution, Handed operands, const Node& sums) {
  const OperationNames& names = names_by_direction.at(static_cast<std::size_t>(convolution.direction));
  Node node(names.type);
  node.set(names.first, operand_node(graph, operands, 0))
      .set(names.second, operand_node(graph, operands, 1))
      .set(names.result, sums)
      .set(names.window, window_node(convolution, operands));
  if (convolution.sum_type == float64) {
    graph.add(node.set(names.alpha, 1.0).set(names.beta, 0.0));
  } else {
    graph.add(node.set(names.alpha, 1.0F).set(names.beta, 0.0F));
  }
}

Node function_node(cudnnPointwiseMode_t mode) { return pointwise_function(mode, float32); }

Node activation_node(const Activation& activation) {
  const double coefficient = formula_of(activation).coefficient;
  switch (activation.kind) {
    case ActivationKind::clipped_relu:
      return function_node(CUDNN_POINTWISE_RELU_FWD).set(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, coefficient);
    case ActivationKind::elu:
      return function_node(CUDNN_POINTWISE_ELU_FWD).set(CUDNN_ATTR_POINTWISE_ELU_ALPHA, coefficient);
    case ActivationKind::sigmoid:
      return function_node(CUDNN_POINTWISE_SIGMOID_FWD);
    case ActivationKind::tanh:
      return function_node(CUDNN_POINTWISE_TANH_FWD);
    default:
      return function_node(CUDNN_POINTWISE_RELU_FWD);
  }
}

struct Step {
  Node function;
  std::optional<Node> second{};
};

}  // namespace

Graph build_graph(const Convolution& convolution, Handed operands, bool fused) {
  Graph graph;
  const Layout& layout = operands[Convolution::result].layout();
  const DType dtype = operands[Convolution::result].dtype();
  const Node result = graph.operand(Convolution::result, layout, fused ? dtype : convolution.bare_type(dtype));
  if (!fused) {
    add_convolution(graph, convolution, operands, result);
    return graph;
  }
  const auto scaling = [&](std::size_t slot) {
    return Step{function_node(CUDNN_POINTWISE_MUL), graph.scalar(slot, layout.rank())};
  };

  const ConvolutionOptions& options = convolution.options;
  const DType sum_type = convolution.sum_type == int32 ? int32 : float32;
  Node value = graph.intermediate(layout, sum_type);
  add_convolution(graph, convolution, operands, value);
  std::vector<Step> steps;
  if (options.alpha != 1) {
    steps.push_back(scaling(Convolution::alpha_slot));
  }
  if (convolution.has_addend()) {
    Node addend = operand_node(graph, operands, Convolution::addend);
    if (options.beta != 1) {
      const Node scaled = graph.intermediate(layout, float32);
      const Step step = scaling(Convolution::beta_slot);
      graph.add_pointwise(step.function, addend, step.second, scaled);
      addend = scaled;
    }
    steps.push_back({function_node(CUDNN_POINTWISE_ADD), addend});
  }
  if (options.bias) {
    steps.push_back({function_node(CUDNN_POINTWISE_ADD), operand_node(graph, operands, operands.size() - 1)});
  }
  if (options.alpha != 1 && convolution.has_addend() && options.beta != 1 && options.bias) {
    // With the bias last and a ReLU, cuDNN would offer only its slow ready engines, and none that it compiles.
    std::swap(steps[1], steps[2]);
  }
  if (convolution.activates()) {
    steps.push_back({activation_node(options.activation)});
  }
  if (steps.empty()) {
    steps.push_back({pointwise_function(CUDNN_POINTWISE_IDENTITY, sum_type)});
  }
  for (const Step& step : steps) {
    const Node output = &step == &steps.back() ? result : graph.intermediate(layout, float32);
    graph.add_pointwise(step.function, value, step.second, output);
    value = output;
  }
  return graph;
}

}  // namespace restride::cudnn
