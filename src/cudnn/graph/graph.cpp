#include "cudnn/graph/graph.hpp"

#include "cudnn/describe/types.hpp"

namespace restride::cudnn {

Node Graph::operand(std::size_t slot, const Layout& layout, DType dtype) {
  return tensor_node(Dimensions(layout), dtype, ids_.emplace_back(slot + 1), alignment).finalize();
}

Node Graph::scalar(std::size_t slot, std::size_t rank) {
  Dimensions one{Layout()};
  one.extents = one.strides = std::vector<std::int64_t>(std::max(rank, one.extents.size()), 1);
  return tensor_node(one, float32, ids_.emplace_back(slot + 1), sizeof(float))
      .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, true)
      .finalize();
}

Node Graph::intermediate(const Layout& layout, DType dtype) {
  return tensor_node(Dimensions(layout), dtype, next_intermediate_++, alignment)
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, true)
      .finalize();
}

void Graph::add_pointwise(Node function, const Node& input, const std::optional<Node>& second, const Node& output) {
  Node node(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  node.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function.finalize())
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, input)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, output);
  if (second) {
    node.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *second);
  }
  add(node);
}

Node pointwise_function(cudnnPointwiseMode_t mode, DType arithmetic) {
  return Node(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
      .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1, &mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, data_type(arithmetic));
}

}  // namespace restride::cudnn
