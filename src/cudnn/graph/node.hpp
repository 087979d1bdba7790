#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/runtime/library.hpp"

namespace restride::cudnn {

/// A descriptor of the graph API. It keeps alive those that it was given as attributes. Copies share it.
class Node {
 public:
  using Name = cudnnBackendAttributeName_t;

  explicit Node(cudnnBackendDescriptorType_t type);

  Node& set(Name name, cudnnBackendAttributeType_t type, std::size_t count, const void* values);
  Node& set(Name name, std::span<const std::int64_t> values) {
    return set(name, CUDNN_TYPE_INT64, values.size(), values.data());
  }
  Node& set(Name name, std::int64_t value) { return set(name, CUDNN_TYPE_INT64, 1, &value); }
  Node& set(Name name, bool value) { return set(name, CUDNN_TYPE_BOOLEAN, 1, &value); }
  Node& set(Name name, float value) { return set(name, CUDNN_TYPE_FLOAT, 1, &value); }
  Node& set(Name name, double value) { return set(name, CUDNN_TYPE_DOUBLE, 1, &value); }
  Node& set(Name name, cudnnDataType_t value) { return set(name, CUDNN_TYPE_DATA_TYPE, 1, &value); }
  Node& set(Name name, cudnnHandle_t value) { return set(name, CUDNN_TYPE_HANDLE, 1, &value); }
  Node& set(Name name, std::span<const Node> nodes);
  Node& set(Name name, const Node& node) { return set(name, std::span(&node, 1)); }
  Node& finalize();

  /// Reads up to `capacity` values, and returns how many there are.
  std::int64_t read(Name name, cudnnBackendAttributeType_t type, std::int64_t capacity, void* values) const;
  /// Reads up to `capacity` descriptors of `type`.
  [[nodiscard]] std::vector<Node> read_nodes(Name name, cudnnBackendDescriptorType_t type, std::int64_t capacity) const;

  [[nodiscard]] cudnnBackendDescriptor_t get() const noexcept { return state_->descriptor.get(); }
  [[nodiscard]] std::shared_ptr<void> share() const noexcept { return {state_, get()}; }

 private:
  struct State {
    std::vector<Node> parts;
    std::shared_ptr<void> descriptor;  // Last, so that it goes before its parts.
  };

  std::shared_ptr<State> state_;
};

/// A tensor, not yet finalised.
Node tensor_node(const Dimensions& dimensions, DType dtype, std::int64_t unique_id, std::int64_t aligned_to);

}  // namespace restride::cudnn
