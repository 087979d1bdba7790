#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cudnn/graph/graph.hpp"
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
  std::int64_t banned = -1;  ///< The number of an engine that is known to give wrong results.
};

/// Where a plan stands in the lists of cuDNN's heuristics, and its engine's number. With the same card and version,
/// another process finds the same plan there.
struct Offer {
  std::int64_t place = 0;
  std::int64_t engine = 0;

  friend bool operator==(const Offer&, const Offer&) = default;
};

/// An engine, ready to run a graph.
class GraphPlan {
 public:
  GraphPlan(cudnnHandle_t handle, const Graph& graph, const Node& configuration, Offer offer);

  [[nodiscard]] Offer offer() const noexcept { return offer_; }
  [[nodiscard]] std::int64_t workspace_bytes() const noexcept { return workspace_bytes_; }
  /// Queues it, with one address for each slot. Those of slots that the graph does not use are passed over.
  void run(Session& session, std::span<const void* const> slots) const;

 private:
  Node plan_;
  Offer offer_;
  std::vector<std::int64_t> ids_;
  std::int64_t workspace_bytes_ = 0;
};

/// Up to `most` plans for the graph, in the order of cuDNN's heuristics. If there is none, `why_none`
/// says what stood in the way. With `only`, no other is built.
std::vector<GraphPlan> find_plans(cudnnHandle_t handle, const Graph& graph, const EngineRules& rules, std::size_t most,
                                  std::string& why_none, std::optional<Offer> only = {});

}  // namespace restride::cudnn
