#include "cudnn/graph/node.hpp"

#include <algorithm>

#include "cudnn/describe/roles.hpp"
#include "cudnn/describe/types.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

std::vector<cudnnBackendDescriptor_t> descriptors_of(std::span<const Node> nodes) {
  std::vector<cudnnBackendDescriptor_t> descriptors(nodes.size());
  std::ranges::transform(nodes, descriptors.begin(), &Node::get);
  return descriptors;
}

}  // namespace

Node::Node(cudnnBackendDescriptorType_t type) : state_(std::make_shared<State>()) {
  const auto destroy = RESTRIDE_CUDNN_FUNCTION(cudnnBackendDestroyDescriptor);
  cudnnBackendDescriptor_t descriptor = nullptr;
  RESTRIDE_CUDNN_CALL(cudnnBackendCreateDescriptor, type, &descriptor);
  state_->descriptor = {descriptor, destroy};
}

Node& Node::set(Name name, cudnnBackendAttributeType_t type, std::size_t count, const void* values) {
  RESTRIDE_CUDNN_CALL(cudnnBackendSetAttribute, get(), name, type, static_cast<std::int64_t>(count), values);
  return *this;
}

Node& Node::set(Name name, std::span<const Node> nodes) {
  state_->parts.insert(state_->parts.end(), nodes.begin(), nodes.end());
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, nodes.size(), descriptors_of(nodes).data());
}

Node& Node::finalize() {
  RESTRIDE_CUDNN_CALL(cudnnBackendFinalize, get());
  return *this;
}

std::int64_t Node::read(Name name, cudnnBackendAttributeType_t type, std::int64_t capacity, void* values) const {
  std::int64_t count = 0;
  RESTRIDE_CUDNN_CALL(cudnnBackendGetAttribute, get(), name, type, capacity, &count, values);
  return count;
}

std::vector<Node> Node::read_nodes(Name name, cudnnBackendDescriptorType_t type, std::int64_t capacity) const {
  std::vector<Node> nodes;
  for (std::int64_t i = 0; i < capacity; ++i) {
    nodes.emplace_back(type).state_->parts.push_back(*this);
  }
  if (capacity > 0) {
    const std::int64_t count = read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, capacity, descriptors_of(nodes).data());
    nodes.erase(nodes.begin() + std::min(count, capacity), nodes.end());
  }
  return nodes;
}

Node tensor_node(const Dimensions& dimensions, DType dtype, std::int64_t unique_id, std::int64_t aligned_to) {
  return Node(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, data_type(dtype))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, dimensions.extents)
      .set(CUDNN_ATTR_TENSOR_STRIDES, dimensions.strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, unique_id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, aligned_to);
}

GraphTensor::GraphTensor(const TensorView& view, std::int64_t unique_id, const Roles& roles, Packing tie) {
  const Axes& axes = view.layout().axes();
  const bool is_filter = axes.contains(roles.filter_output) && axes.contains(roles.filter_input);
  const std::int64_t aligned_to = alignment_of(view.data());
  if (aligned_to < view.dtype().size()) {
    fail(ErrorCode::copy_required, "cuDNN needs aligned elements, and those of ", view,
         " are not; make a copy with `to`");
  }
  const Layout ordered = view.layout().conform(is_filter ? filter_axes(axes, roles) : image_axes(axes, roles));
  const Dimensions dimensions(repair_strides(ordered, tie));
  descriptor_ = tensor_node(dimensions, view.dtype(), unique_id, aligned_to).finalize().share();
}

}  // namespace restride::cudnn
