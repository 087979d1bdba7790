#include "simulation/cudnn/engines.hpp"

#include <algorithm>

namespace restride::simulation {
namespace {

/// In the order of the heuristics. An engine's place is its global index.
constexpr std::array<Engine, 7> engines{{
    {.name = "unbuildable", .builds = false},
    {.name = "tensor core", .note = CUDNN_NUMERICAL_NOTE_TENSOR_CORE, .workspace = 4096},
    {.name = "down-converting", .note = CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS, .workspace = 2048},
    {.name = "nondeterministic", .note = CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, .workspace = 1024},
    {.name = "large workspace", .workspace = 4 << 20},
    {.name = "plain", .workspace = 256},
    {.name = "fallback", .is_fallback = true},
}};

bool runs(const Engine& engine, const Graph& graph) {
  const cudnnDataType_t type = graph.tensors.at(graph.operations[0].inputs[0]).type;
  if (engine.note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE) {
    return type != CUDNN_DATA_DOUBLE && std::ranges::all_of(graph.tensors, [](const auto& entry) {
             return entry.second.is_virtual || entry.second.by_value || entry.second.alignment % 16 == 0;
           });
  }
  if (engine.note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) {
    return type == CUDNN_DATA_FLOAT;
  }
  return !engine.is_fallback || !is_fused(graph);
}

Attribute integer(std::int64_t value) { return Attribute::of(CUDNN_TYPE_INT64, std::vector{value}); }

ExecutionPlan read_engine(const Descriptor& engine) {
  const auto index = engine.value<std::int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
  require(index >= 0 && index < std::ssize(engines), CUDNN_STATUS_BAD_PARAM, "there is no engine ", index);
  return {engines.at(index),
          graph_from(engine.child(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR))};
}

void complete_engine(Descriptor& descriptor) {
  const auto [engine, graph] = read_engine(descriptor);
  check_support(graph);
  require(runs(engine, graph), CUDNN_STATUS_NOT_SUPPORTED, "the ", engine.name, " engine does not run this graph");
  std::vector<cudnnBackendNumericalNote_t> notes;
  if (engine.note) {
    notes.push_back(*engine.note);
  }
  const std::vector behavior(is_fused(graph) ? 1 : 0, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION);
  descriptor.attributes[CUDNN_ATTR_ENGINE_NUMERICAL_NOTE] = Attribute::of(CUDNN_TYPE_NUMERICAL_NOTE, notes);
  descriptor.attributes[CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE] = Attribute::of(CUDNN_TYPE_BEHAVIOR_NOTE, behavior);
  descriptor.attributes[CUDNN_ATTR_ENGINE_KNOB_INFO] = Attribute::of({});
}

void complete_configuration(Descriptor& descriptor) {
  read_engine(descriptor.child(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR));
  descriptor.attributes[CUDNN_ATTR_ENGINECFG_KNOB_CHOICES] = Attribute::of({});
}

/// A graph that nothing runs gets no configurations, and the reason is left as the last error.
void complete_heuristics(Descriptor& descriptor) {
  const bool falls_back =
      descriptor.value<cudnnBackendHeurMode_t>(CUDNN_ATTR_ENGINEHEUR_MODE) == CUDNN_HEUR_MODE_FALLBACK;
  const Descriptor& source =
      descriptor.child(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  std::vector<Descriptor> results;
  answer([&] {
    const Graph graph = graph_from(source);
    check_support(graph);
    for (std::int64_t index = 0; index < std::ssize(engines); ++index) {
      if (engines.at(index).is_fallback == falls_back && runs(engines.at(index), graph)) {
        Descriptor engine{CUDNN_BACKEND_ENGINE_DESCRIPTOR};
        engine.attributes[CUDNN_ATTR_ENGINE_OPERATION_GRAPH] = Attribute::of({source});
        engine.attributes[CUDNN_ATTR_ENGINE_GLOBAL_INDEX] = integer(index);
        complete_engine(engine);
        results.push_back(
            {CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, {{CUDNN_ATTR_ENGINECFG_ENGINE, Attribute::of({engine})}}});
        complete_configuration(results.back());
      }
    }
  });
  descriptor.attributes[CUDNN_ATTR_ENGINEHEUR_RESULTS] = Attribute::of(results);
}

void complete_plan(Descriptor& descriptor) {
  check_handle(descriptor.value<cudnnHandle_t>(CUDNN_ATTR_EXECUTION_PLAN_HANDLE));
  const Engine engine = plan_from(descriptor).engine;
  require(engine.builds, CUDNN_STATUS_NOT_SUPPORTED, "the ", engine.name, " engine has no plan for this graph");
  descriptor.attributes[CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE] = integer(engine.workspace);
}

}  // namespace

ExecutionPlan plan_from(const Descriptor& plan) {
  return read_engine(plan.child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)
                         .child(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR));
}

void check_settable(cudnnBackendDescriptorType_t kind, cudnnBackendAttributeName_t name,
                    cudnnBackendAttributeType_t type) {
  using Setting = std::tuple<cudnnBackendDescriptorType_t, cudnnBackendAttributeName_t, cudnnBackendAttributeType_t>;
  constexpr auto descriptors = CUDNN_TYPE_BACKEND_DESCRIPTOR;
  constexpr std::array<Setting, 8> settings{{
      {CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE},
      {CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, descriptors},
      {CUDNN_BACKEND_ENGINE_DESCRIPTOR, CUDNN_ATTR_ENGINE_OPERATION_GRAPH, descriptors},
      {CUDNN_BACKEND_ENGINE_DESCRIPTOR, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64},
      {CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, CUDNN_ATTR_ENGINECFG_ENGINE, descriptors},
      {CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, descriptors},
      {CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE},
      {CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, descriptors},
  }};
  require(std::ranges::count(settings, Setting{kind, name, type}) > 0, CUDNN_STATUS_BAD_PARAM, "a descriptor of kind ",
          int{kind}, " takes no attribute ", int{name}, " of type ", int{type});
}

void complete(Descriptor& descriptor) {
  switch (descriptor.kind) {
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
      descriptor.attributes[CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT] = integer(engines.size());
      if (descriptor.has(CUDNN_ATTR_OPERATIONGRAPH_HANDLE)) {
        check_handle(descriptor.value<cudnnHandle_t>(CUDNN_ATTR_OPERATIONGRAPH_HANDLE));
      }
      break;
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
      complete_heuristics(descriptor);
      break;
    case CUDNN_BACKEND_ENGINE_DESCRIPTOR:
      complete_engine(descriptor);
      break;
    case CUDNN_BACKEND_ENGINECFG_DESCRIPTOR:
      complete_configuration(descriptor);
      break;
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
      complete_plan(descriptor);
      break;
    default:
      break;
  }
}

}  // namespace restride::simulation
