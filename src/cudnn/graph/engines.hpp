#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cudnn/graph/node.hpp"
#include "cudnn/runtime/session.hpp"

namespace restride::cudnn {

/// Which engines may run a graph.
struct EngineRules {
  bool tensor_cores = true;
  bool nondeterministic = true;
  bool narrow_sums = false;  ///< Those that add partial sums in less than the accumulation type.
  /// Whether the work can be done another way. An engine is then wanted only if it is ready and fast: it compiles no
  /// kernel, which can take seconds, is not from cuDNN's list of last resorts, and uses tensor cores if it may.
  bool optional = false;
  std::int64_t workspace_limit = 0;
};

/// An engine, ready to run a graph.
class GraphPlan {
 public:
  GraphPlan(cudnnHandle_t handle, const Node& configuration);

  [[nodiscard]] std::int64_t workspace_bytes() const noexcept { return workspace_bytes_; }
  /// Queues it on the tensors with these unique ids, at these addresses.
  void run(Session& session, std::span<const std::int64_t> ids, std::span<void* const> addresses) const;

 private:
  Node plan_;
  std::int64_t workspace_bytes_ = 0;
};

/// Up to `most` plans for the graph of `operations`, in the order of cuDNN's heuristics. If there is none, `why_none`
/// says what stood in the way.
std::vector<GraphPlan> find_plans(cudnnHandle_t handle, std::span<const Node> operations, const EngineRules& rules,
                                  std::size_t most, std::string& why_none);

}  // namespace restride::cudnn
