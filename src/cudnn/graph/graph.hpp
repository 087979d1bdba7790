#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "cudnn/graph/node.hpp"

namespace restride::cudnn {

/// The operations of a graph, as they are built. Needs no GPU. A tensor in memory is known by its slot, which is the
/// place of its address in the list that a plan is run on.
class Graph {
 public:
  /// Tensors with fewer axes gain some.
  explicit Graph(std::size_t least_rank = 4) : least_rank_(least_rank) {}

  /// A tensor on the GPU, aligned to `alignment`.
  [[nodiscard]] Node operand(std::size_t slot, const Layout& layout, DType dtype);
  /// A float32 on the host, which repeats over a tensor of this rank.
  [[nodiscard]] Node scalar(std::size_t slot, std::size_t rank);
  /// A tensor that passes from one operation to another, and need never reach memory.
  [[nodiscard]] Node intermediate(const Layout& layout, DType dtype);

  void add(Node operation) { operations_.push_back(operation.finalize()); }
  /// Adds `output = function(input, second, third)`, for a function from `pointwise_function`.
  void add_pointwise(Node function, const Node& input, const std::optional<Node>& second, const Node& output,
                     const std::optional<Node>& third = {});
  /// Adds the product of the last two axes, summed in float32. `limits` may give each sample its own rows, columns and
  /// length of the sum.
  void add_matmul(const Node& a, const Node& b, const Node& output,
                  const std::array<std::optional<Node>, 3>& limits = {});
  /// Adds a reduction in float32, along the axes on which `output` is shorter.
  void add_reduction(cudnnReduceTensorOp_t mode, const Node& input, const Node& output);
  /// Adds `output`, as another view of the elements of `input`.
  void add_reshape(const Node& input, const Node& output);

  [[nodiscard]] const std::vector<Node>& operations() const noexcept { return operations_; }
  /// The unique ids of the tensors in memory. Each is its slot plus 1.
  [[nodiscard]] const std::vector<std::int64_t>& ids() const noexcept { return ids_; }

 private:
  std::size_t least_rank_;
  std::vector<Node> operations_;
  std::vector<std::int64_t> ids_;
  std::int64_t next_intermediate_ = 1000;  // Past any slot.
};

/// Not yet finalised, so that it can be given coefficients.
[[nodiscard]] Node pointwise_function(cudnnPointwiseMode_t mode, DType arithmetic);

}  // namespace restride::cudnn
