#include "cudnn/graph/graph.hpp"

#include "cudnn/describe/types.hpp"

namespace restride::cudnn {

Node Graph::operand(std::size_t slot, const Layout& layout, DType dtype) {
  return tensor_node(Dimensions(layout, least_rank_), dtype, ids_.emplace_back(slot + 1), alignment).finalize();
}

Node Graph::scalar(std::size_t slot, std::size_t rank) {
  Dimensions one{Layout()};
  one.extents = one.strides = std::vector<std::int64_t>(std::max(rank, one.extents.size()), 1);
  return tensor_node(one, float32, ids_.emplace_back(slot + 1), sizeof(float))
      .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, true)
      .finalize();
}

Node Graph::intermediate(const Layout& layout, DType dtype) {
  return tensor_node(Dimensions(layout, least_rank_), dtype, next_intermediate_++, alignment)
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, true)
      .finalize();
}

void Graph::add_pointwise(Node function, const Node& input, const std::optional<Node>& second, const Node& output,
                          const std::optional<Node>& third) {
  Node node(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  node.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function.finalize())
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, input)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, output);
  if (second) {
    node.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *second);
  }
  if (third) {
    node.set(CUDNN_ATTR_OPERATION_POINTWISE_TDESC, *third);
  }
  add(node);
}

void Graph::add_matmul(const Node& a, const Node& b, const Node& output,
                       const std::array<std::optional<Node>, 3>& limits) {
  constexpr std::array names{CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC,
                             CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC,
                             CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC};
  Node product(CUDNN_BACKEND_MATMUL_DESCRIPTOR);
  product.set(CUDNN_ATTR_MATMUL_COMP_TYPE, data_type(float32)).set(CUDNN_ATTR_MATMUL_PADDING_VALUE, 0.0);
  Node node(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR);
  node.set(CUDNN_ATTR_OPERATION_MATMUL_DESC, product.finalize())
      .set(CUDNN_ATTR_OPERATION_MATMUL_ADESC, a)
      .set(CUDNN_ATTR_OPERATION_MATMUL_BDESC, b)
      .set(CUDNN_ATTR_OPERATION_MATMUL_CDESC, output);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (const std::optional<Node>& limit = limits.at(i)) {
      node.set(names.at(i), *limit);
    }
  }
  add(node);
}

void Graph::add_reduction(cudnnReduceTensorOp_t mode, const Node& input, const Node& output) {
  Node function(CUDNN_BACKEND_REDUCTION_DESCRIPTOR);
  function.set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, 1, &mode)
      .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, data_type(float32));
  add(Node(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
          .set(CUDNN_ATTR_OPERATION_REDUCTION_DESC, function.finalize())
          .set(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, input)
          .set(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, output));
}

void Graph::add_reshape(const Node& input, const Node& output) {
  add(Node(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR)
          .set(CUDNN_ATTR_OPERATION_RESHAPE_XDESC, input)
          .set(CUDNN_ATTR_OPERATION_RESHAPE_YDESC, output));
}

Node pointwise_function(cudnnPointwiseMode_t mode, DType arithmetic) {
  return Node(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
      .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1, &mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, data_type(arithmetic));
}

}  // namespace restride::cudnn
