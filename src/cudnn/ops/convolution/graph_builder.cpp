#include "cudnn/ops/convolution/graph_builder.hpp"

#include <array>
#include <optional>
#include <utility>

#include "cudnn/describe/types.hpp"
#include "cudnn/ops/activation.hpp"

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

Node operand_node(Handed operands, std::size_t position) {
  const TensorView& view = operands[position];
  return tensor_node(Dimensions(view.layout()), view.dtype(), static_cast<std::int64_t>(position) + 1, alignment)
      .finalize();
}

Node window_node(const Convolution& convolution) {
  const SlidingWindow& window = convolution.window;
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

Node convolution_node(const Convolution& convolution, Handed operands, const Node& sums) {
  const OperationNames& names = names_by_direction.at(static_cast<std::size_t>(convolution.direction));
  Node node(names.type);
  node.set(names.first, operand_node(operands, 0))
      .set(names.second, operand_node(operands, 1))
      .set(names.result, sums)
      .set(names.window, window_node(convolution));
  if (convolution.sum_type == float64) {
    return node.set(names.alpha, 1.0).set(names.beta, 0.0).finalize();
  }
  return node.set(names.alpha, 1.0F).set(names.beta, 0.0F).finalize();
}

Node function_node(cudnnPointwiseMode_t mode, DType arithmetic = float32) {
  return Node(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
      .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1, &mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, data_type(arithmetic));
}

Node activation_node(const Activation& activation) {
  const double coefficient = coefficient_of(activation);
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

Node step_node(Step step, const Node& input, const Node& output) {
  Node node(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  node.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, step.function.finalize())
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, input)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, output);
  if (step.second) {
    node.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *step.second);
  }
  return node.finalize();
}

}  // namespace

std::vector<Node> build_graph(const Convolution& convolution, Handed operands, bool fused) {
  const Dimensions dimensions(operands[Convolution::result].layout());
  if (!fused) {
    const DType dtype = convolution.bare_type(operands[Convolution::result].dtype());
    const Node sums = tensor_node(dimensions, dtype, Convolution::result + 1, alignment).finalize();
    return {convolution_node(convolution, operands, sums)};
  }
  const Node result = operand_node(operands, Convolution::result);
  std::int64_t next_id = beta_id + 1;
  const auto intermediate = [&](DType dtype) -> Node {
    return tensor_node(dimensions, dtype, next_id++, alignment).set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, true).finalize();
  };
  const auto scaling = [&](std::int64_t id) {
    Dimensions one = dimensions;
    one.extents = one.strides = std::vector<std::int64_t>(dimensions.extents.size(), 1);
    return Step{function_node(CUDNN_POINTWISE_MUL),
                tensor_node(one, float32, id, sizeof(float)).set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, true).finalize()};
  };

  const ConvolutionOptions& options = convolution.options;
  const DType sum_type = convolution.sum_type == int32 ? int32 : float32;
  Node value = intermediate(sum_type);
  std::vector<Node> operations{convolution_node(convolution, operands, value)};
  std::vector<Step> steps;
  if (options.alpha != 1) {
    steps.push_back(scaling(alpha_id));
  }
  if (convolution.has_addend()) {
    Node addend = operand_node(operands, Convolution::addend);
    if (options.beta != 1) {
      const Node scaled = intermediate(float32);
      operations.push_back(step_node(scaling(beta_id), addend, scaled));
      addend = scaled;
    }
    steps.push_back({function_node(CUDNN_POINTWISE_ADD), addend});
  }
  if (options.bias) {
    steps.push_back({function_node(CUDNN_POINTWISE_ADD), operand_node(operands, operands.size() - 1)});
  }
  if (options.alpha != 1 && convolution.has_addend() && options.beta != 1 && options.bias) {
    // With the bias last and a ReLU, cuDNN would offer only its slow ready engines, and none that it compiles.
    std::swap(steps[1], steps[2]);
  }
  if (convolution.activates()) {
    steps.push_back({activation_node(options.activation)});
  }
  if (steps.empty()) {
    steps.push_back({function_node(CUDNN_POINTWISE_IDENTITY, sum_type)});
  }
  for (const Step& step : steps) {
    const Node output = &step == &steps.back() ? result : intermediate(float32);
    operations.push_back(step_node(step, value, output));
    value = output;
  }
  return operations;
}

}  // namespace restride::cudnn
