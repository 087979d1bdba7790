#include "cudnn/graph/engines.hpp"

#include <algorithm>

#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

template <class Note>
std::vector<Note> read_notes(const Node& engine, Node::Name name, cudnnBackendAttributeType_t type) {
  std::vector<Note> notes(32);  // The library may know more kinds than its headers did.
  notes.resize(std::min<std::size_t>(engine.read(name, type, std::ssize(notes), notes.data()), notes.size()));
  return notes;
}

bool is_allowed(cudnnBackendNumericalNote_t note, const EngineRules& rules) {
  return note != CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS &&
         (note != CUDNN_NUMERICAL_NOTE_TENSOR_CORE || rules.tensor_cores) &&
         (note != CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC || rules.nondeterministic) &&
         (note != CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION || rules.narrow_sums);
}

/// An engine that wants its operands reordered beforehand would misread ours.
bool is_allowed(cudnnBackendBehaviorNote_t note, const EngineRules& rules) {
  return note != CUDNN_BEHAVIOR_NOTE_REQUIRES_FILTER_INT8x32_REORDER &&
         note != CUDNN_BEHAVIOR_NOTE_REQUIRES_BIAS_INT8x32_REORDER &&
         (note != CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION || !rules.optional);
}

bool is_allowed(const Node& engine, const EngineRules& rules) {
  const auto allowed = [&](auto note) { return is_allowed(note, rules); };
  const auto numerics =
      read_notes<cudnnBackendNumericalNote_t>(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE);
  if (rules.optional && rules.tensor_cores && std::ranges::count(numerics, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) == 0) {
    return false;
  }
  return std::ranges::all_of(numerics, allowed) &&
         std::ranges::all_of(
             read_notes<cudnnBackendBehaviorNote_t>(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE),
             allowed);
}

std::vector<Node> configurations(const Node& graph, cudnnBackendHeurMode_t mode) {
  Node heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode)
      .finalize();
  const std::int64_t count = heuristics.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
  return heuristics.read_nodes(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count);
}

/// cuDNN declines graphs, heuristics and engines with all kinds of status, and another may still work.
template <class Attempt>
void attempt(std::string& why_not, const Attempt& step) {
  try {
    step();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) {
      throw;
    }
    why_not = error.what();
  }
}

}  // namespace

GraphPlan::GraphPlan(cudnnHandle_t handle, const Graph& graph, const Node& configuration, Offer offer)
    : plan_(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR), offer_(offer), ids_(graph.ids()) {
  plan_.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, handle)
      .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)
      .finalize()
      .read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &workspace_bytes_);
}

void GraphPlan::run(Session& session, std::span<const void* const> slots) const {
  std::vector<const void*> addresses(ids_.size());
  std::ranges::transform(ids_, addresses.begin(), [&](std::int64_t id) { return slots[id - 1]; });
  void* workspace = session.workspace(workspace_bytes_);
  Node pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  pack.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses.size(), addresses.data())
      .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids_)
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &workspace)
      .finalize();
  RESTRIDE_CUDNN_CALL(cudnnBackendExecute, session.handle(), plan_.get(), pack.get());
}

std::vector<GraphPlan> find_plans(cudnnHandle_t handle, const Graph& graph, const EngineRules& rules, std::size_t most,
                                  std::string& why_none, std::optional<Offer> only) {
  std::vector<GraphPlan> plans;
  std::string failure;
  int ruled_out = 0;
  std::int64_t least_workspace = 0;
  std::int64_t place = 0;
  const auto consider = [&](const Node& configuration, Offer offer) {
    const Node engine = configuration.read_nodes(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
    engine.read(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &offer.engine);
    if (offer.engine == rules.banned || (only && offer != *only)) {
      return;
    }
    if (!is_allowed(engine, rules)) {
      ++ruled_out;
    } else if (const GraphPlan plan(handle, graph, configuration, offer);
               plan.workspace_bytes() <= rules.workspace_limit) {
      plans.push_back(plan);
    } else if (least_workspace == 0 || plan.workspace_bytes() < least_workspace) {
      least_workspace = plan.workspace_bytes();
    }
  };
  attempt(failure, [&] {
    Node whole(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    whole.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, graph.operations())
        .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, handle)
        .finalize();
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      std::vector<Node> offered;
      if (plans.empty() && (mode == CUDNN_HEUR_MODE_A || !rules.optional)) {
        attempt(failure, [&] { offered = configurations(whole, mode); });
      }
      for (std::size_t i = 0; i < offered.size() && plans.size() < most; ++i) {
        attempt(failure, [&] { consider(offered[i], {place++}); });
      }
    }
  });
  if (plans.empty()) {
    why_none = concat("cuDNN has no engine for it", failure.empty() ? "" : concat(" (", failure, ')'),
                      ruled_out > 0 ? concat("; the options on precision and determinism rule out ", ruled_out) : "",
                      least_workspace > 0 ? concat("; one would run with a workspace limit of ", least_workspace) : "");
  }
  return plans;
}

}  // namespace restride::cudnn
