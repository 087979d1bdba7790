#include "cudnn/ops/attention/projected.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cudnn/graph/run.hpp"
#include "cudnn/ops/attention/flash.hpp"
#include "cudnn/ops/attention/spec.hpp"

namespace restride::cudnn {
namespace {

/// The matrix, the result and any bias of one projection.
using Addresses = std::array<const std::byte*, 3>;

Addresses locate(const AttentionWeights& weights, const std::string& name, const TensorView& result) {
  const Tensor matrix = weights.part(name + ".weight");
  const std::optional<Tensor> bias = weights.spec().bias ? std::optional(weights.part(name + ".bias")) : std::nullopt;
  if (!matrix.layout().is_dense(Order(name == "output" ? "HIO" : "IHO")) || !is_aligned(matrix.data()) ||
      (bias && (!bias->layout().is_dense(Order(bias->layout().axes())) || !is_aligned(bias->data())))) {
    fail(ErrorCode::unsupported, "cuDNN keeps the ", name, " projection as ", matrix.layout(),
         ", which is no aligned matrix");
  }
  return {static_cast<const std::byte*>(matrix.data()), static_cast<const std::byte*>(result.data()),
          bias ? static_cast<const std::byte*>(bias->data()) : nullptr};
}

/// Queues `result = rows * matrix + bias` for each projection. `rows` and the results are dense, with their channels
/// innermost. Projections that are evenly spaced in memory take one launch, if cuDNN offers it.
void project(Session& session, const TensorView& rows, std::int64_t outputs, std::span<const Addresses> projections) {
  const std::int64_t inputs = rows.layout().extents().back();
  const std::int64_t count = rows.layout().size() / inputs;
  const bool has_bias = projections[0][2] != nullptr;
  // The elements from each part of one projection to that of the next.
  std::array spacing{inputs * outputs, count * outputs, outputs};
  std::int64_t together = std::ssize(projections);
  for (std::size_t part = 0; part < (has_bias ? 3U : 2U); ++part) {
    for (std::size_t i = 1; i < projections.size(); ++i) {
      const std::int64_t gap = (projections[i][part] - projections[i - 1][part]) / float16.size();
      together = gap < spacing[part] || (i > 1 && gap != spacing[part]) ? 1 : together;
      spacing[part] = std::max(spacing[part], gap);
    }
  }
  const auto variant = [&](std::int64_t depth) {
    const auto build = [&, depth] {
      const auto shape = [&](std::size_t part, std::int64_t height) {
        return Layout("BHW", {depth, height, outputs}, {depth > 1 ? spacing[part] : height * outputs, outputs, 1});
      };
      Graph graph(3);
      const Node written = graph.operand(2, shape(1, count), float16);
      const Node product = has_bias ? graph.intermediate(shape(1, count), float32) : written;
      graph.add_matmul(graph.operand(0, Layout(Format("BHW"), {1, count, inputs}), float16),
                       graph.operand(1, shape(0, inputs), float16), product);
      if (has_bias) {
        graph.add_pointwise(pointwise_function(CUDNN_POINTWISE_ADD, float32), product,
                            graph.operand(3, shape(2, 1), float16), written);
      }
      return graph;
    };
    return Variant{build, {.workspace_limit = std::numeric_limits<std::int64_t>::max()}};
  };
  run_graph(
      session, Key("projection", count, inputs, outputs, has_bias, together, spacing[0], spacing[2]),
      [&](bool) { return together > 1 ? std::vector{variant(together), variant(1)} : std::vector{variant(1)}; },
      [&](const GraphPlan& plan, std::size_t chosen) {
        for (const auto& [matrix, result, bias] : together > 1 && chosen == 0 ? projections.first(1) : projections) {
          plan.run(session, std::array<const void*, 4>{rows.data(), matrix, result, bias});
        }
      });
}

/// Memory for `count` sequences like this one, with other channels, one after another.
std::vector<TensorView> temporaries_like(Session& session, const TensorView& sequence, const Order& order,
                                         std::int64_t channels, std::int64_t count = 1) {
  const std::span<const std::int64_t> extents = sequence.layout().extents();
  const Layout layout(Format(sequence.layout().axes(), order), {extents[0], extents[1], extents[2], channels});
  const TensorView memory = session.temporary(Layout(Format("PE"), {count, layout.size()}), float16);
  std::vector<TensorView> views;
  for (std::int64_t i = 0; i < count; ++i) {
    views.push_back(memory.through({layout, i * layout.size()}));
  }
  return views;
}

/// q, k and v after their projections. Those of one sequence are done together.
std::vector<TensorView> project_inputs(Session& session, Handed operands, const AttentionWeights& weights) {
  const AttentionSpec& spec = weights.spec();
  const std::array names{"query", "key", "value"};
  const std::array sizes{spec.query_projection, spec.key_projection, spec.value_projection};
  std::vector<TensorView> results;
  for (std::size_t first = 0; first < names.size(); first = results.size()) {
    const TensorView& given = operands[first];
    if (sizes[first] == 0) {
      results.push_back(given);
      continue;
    }
    std::size_t end = first + 1;
    while (end < names.size() && sizes[end] == sizes[first] && operands[end].data() == given.data() &&
           operands[end].layout() == given.layout()) {
      ++end;
    }
    const std::int64_t outputs = spec.heads * sizes[first];
    std::vector<Addresses> projections;
    for (const TensorView& result : temporaries_like(session, given, operands.route->forms[0].order, outputs,
                                                     static_cast<std::int64_t>(end - first))) {
      projections.push_back(locate(weights, names[results.size()], result));
      results.push_back(result);
    }
    project(session, given, outputs, projections);
  }
  return results;
}

/// One beam as samples, heads, steps and features.
TensorView heads_of(const TensorView& sequence, std::int64_t beam, std::int64_t features) {
  const std::span<const std::int64_t> extents = sequence.layout().extents();
  const std::span<const std::int64_t> strides = sequence.layout().strides();
  return sequence.through(
      {Layout("NHTC", {extents[0], extents[3] / features, extents[2], features}, {strides[0], features, strides[2], 1}),
       (extents[1] > 1 ? beam : 0) * strides[1]});
}

/// Those of one beam, from a list in which the beam is fastest.
std::vector<int> of_beam(const std::vector<int>& lengths, const TensorView& sequence, std::int64_t beam) {
  const std::int64_t beams = sequence.layout().extents()[1];
  std::vector<int> own;
  for (std::int64_t i = beams > 1 ? beam : 0; i < std::ssize(lengths); i += beams) {
    own.push_back(lengths[i]);
  }
  return own;
}

}  // namespace

bool suits_flash(const AttentionSpec& spec, const AttentionOptions& options, double scale) {
  const auto fills_rows = [](std::int64_t size) { return size % head_size_multiple == 0; };
  // Keys and values that are not projected are one head, which all share.
  const bool has_heads =
      spec.heads == 1 || (spec.query_projection > 0 && (spec.key_projection > 0) == (spec.value_projection > 0));
  return spec.dtype == float16 && options.window_start.empty() && options.window_stop.empty() &&
         std::isnormal(static_cast<float>(scale)) && has_heads && is_flash_head_size(head_key_size(spec)) &&
         is_flash_head_size(head_value_size(spec)) &&
         std::ranges::all_of(std::array{spec.query_size, spec.key_size, spec.value_size, spec.output_projection},
                             fills_rows);
}

void attend_with_flash(Session& session, Handed operands, const AttentionWeights& weights,
                       const AttentionOptions& options, const AttentionSteps& steps, double scale, bool padded) {
  const AttentionSpec& spec = weights.spec();
  const Order& order = operands.route->forms[0].order;
  const std::vector<TensorView> projected = project_inputs(session, operands, weights);
  const TensorView& q = projected[0];
  const TensorView& k = projected[1];
  const TensorView& v = projected[2];
  const TensorView& y = operands[3];
  const TensorView joined =
      spec.output_projection > 0 ? temporaries_like(session, y, order, spec.heads * head_value_size(spec))[0] : y;
  const bool masked = padded || options.step || !options.query_lengths.empty() || !options.key_lengths.empty();
  const std::int64_t beams = y.layout().extents()[1];
  for (std::int64_t beam = 0; beam < beams; ++beam) {
    const std::array views{heads_of(q, beam, head_key_size(spec)), heads_of(k, beam, head_key_size(spec)),
                           heads_of(v, beam, head_value_size(spec)), heads_of(joined, beam, head_value_size(spec))};
    Flash flash{{views.data(), &views[1], &views[2], nullptr, &views[3]},
                static_cast<float>(scale),
                options.causal && !options.step};
    if (masked) {
      flash.query_lengths = of_beam(steps.query_lengths, q, beam);
      flash.key_lengths = of_beam(steps.key_lengths, k, beam);
    }
    if (options.step) {
      std::ranges::for_each(flash.key_lengths, [&](int& length) { length = std::min(length, steps.stop.front()); });
    }
    run_flash(session, std::move(flash));
  }
  if (spec.output_projection > 0) {
    project(session, joined, spec.output_projection, std::vector{locate(weights, "output", y)});
  }
  if (options.residual) {
    session.queue(cuda::Pointwise{{.join = cuda::Join::add}, y, operands[4], y});
  }
  for (std::int64_t beam = 0; masked && beam < beams; ++beam) {
    clear_tails(session, heads_of(y, beam, y.layout().extents()[3]), of_beam(steps.live, y, beam));
  }
}

}  // namespace restride::cudnn
