#include "restride/cudnn/attention.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cuda/backend.hpp"
#include "cudnn/dispatch/call.hpp"
#include "cudnn/ops/attention/arrangement.hpp"
#include "cudnn/ops/attention/descriptor.hpp"
#include "cudnn/ops/attention/flash.hpp"
#include "cudnn/ops/attention/projected.hpp"
#include "cudnn/ops/attention/spec.hpp"
#include "cudnn/ops/attention/steps.hpp"
#include "cudnn/runtime/constants.hpp"

namespace restride::cudnn {
namespace {

constexpr int batch = SequenceAxis::batch;
constexpr int beam = SequenceAxis::beam;
constexpr int time = SequenceAxis::time;

std::shared_ptr<cudnnSeqDataStruct> describe(const TensorView& handed, const Arrangement& arrangement,
                                             const std::vector<int>& lengths) {
  constexpr std::array roles{CUDNN_SEQDATA_BATCH_DIM, CUDNN_SEQDATA_BEAM_DIM, CUDNN_SEQDATA_TIME_DIM,
                             CUDNN_SEQDATA_VECT_DIM};
  const std::vector<int> told = arrangement.extents(handed.layout());
  std::array<int, 4> extents{};
  std::array<cudnnSeqDataAxis_t, 4> order{};
  for (std::size_t i = 0; i < roles.size(); ++i) {
    extents.at(roles.at(i)) = told[i];
    order.at(i) = roles.at(arrangement.positions.at(i));
  }
  auto made = RESTRIDE_CUDNN_CREATE(SeqData);
  RESTRIDE_CUDNN_CALL(cudnnSetSeqDataDescriptor, made.get(), data_type(handed.dtype()), CUDNN_SEQDATA_DIM_COUNT,
                      extents.data(), order.data(), lengths.size(), lengths.data(), nullptr);
  return made;
}

/// cuDNN does not say what it leaves past the end of a query.
void clear_padding(Session& session, const TensorView& y, const std::vector<int>& live) {
  const Layout& layout = y.layout();
  const Axes& axes = layout.axes();
  void* zero = nullptr;
  for (std::int64_t i = 0; i < std::ssize(live); ++i) {
    if (live[i] == layout.extents()[time]) {
      continue;
    }
    if (zero == nullptr) {
      zero = session.workspace(alignment);
      cuda::clear(zero, alignment, session.device(), session.context().stream);
    }
    const auto [n, b] = std::div(i, layout.extents()[beam]);
    spread(session, zero, y.slice(axes[batch], {n, n + 1}).slice(axes[beam], {b, b + 1}).slice(axes[time], {live[i]}));
  }
}

/// The operands are q, k, v, y, then any residual, then any weights.
void attend(Session& session, Handed operands, const AttentionSpec& spec, const AttentionSteps& steps, double scale,
            bool has_residual) {
  const TensorView& q = operands[0];
  const TensorView& k = operands[1];
  const TensorView& v = operands[2];
  const TensorView& y = operands[3];
  const std::vector<Arrangement> arrangements = Arrangement::all_for(k.layout());
  // The route's own is among those that fit, and the others differ from it only in axes of extent 1.
  const Arrangement& arrangement = *std::ranges::find_if(arrangements, [&](const Arrangement& candidate) {
    const Order order = candidate.order(q.layout().axes());
    return q.layout().is_dense(order) && k.layout().is_dense(order);
  });
  const std::vector<int> queries = arrangement.extents(q.layout());
  const int key_steps = arrangement.extents(k.layout())[time];
  const AttentionDescriptor described(session.handle(), spec,
                                      {scale, queries[time], key_steps, queries[batch], queries[beam]});
  const std::vector<int> query_lengths = arrangement.lengths(q.layout(), steps.query_lengths);
  const std::vector<int> key_lengths = arrangement.lengths(k.layout(), steps.key_lengths);
  RESTRIDE_CUDNN_CALL(cudnnMultiHeadAttnForward, session.handle(), described.layer.get(), -1, steps.start.data(),
                      steps.stop.data(), device_integers(session, query_lengths), device_integers(session, key_lengths),
                      describe(q, arrangement, query_lengths).get(), q.data(),
                      has_residual ? operands[4].data() : nullptr, describe(k, arrangement, key_lengths).get(),
                      k.data(), describe(v, arrangement, key_lengths).get(), v.data(),
                      describe(y, arrangement, query_lengths).get(), y.mutable_data(), described.weight_bytes,
                      described.weight_bytes > 0 ? operands.back().data() : nullptr, described.workspace_bytes,
                      session.workspace(described.workspace_bytes), 0, nullptr);
  clear_padding(session, y, steps.live);
}

std::int64_t steps_of(const Tensor& tensor, char axis) {
  return tensor.layout().axes().contains(axis) ? tensor.layout().extent(axis) : 1;
}

/// A single step is a slice of the queries, and not cuDNN's own mode, so that only that step is staged or written.
Tensor computed_steps(const Tensor& tensor, char axis, const std::optional<std::int64_t>& step) {
  const std::int64_t steps = steps_of(tensor, axis);
  if (step && (*step < 0 || *step >= steps)) {
    fail(ErrorCode::out_of_range, "the step is ", *step, ", but q has ", steps, " steps, counted from 0");
  }
  return step && steps > 1 ? tensor.slice(axis, {step, *step + 1}) : tensor;
}

/// For each order: flash attention, the same on steps that are padded to a bucket, and cuDNN's older call.
void add_routes(Call& call, const Layout& queries, const Layout& keys, bool has_flash) {
  const Axes& axes = queries.axes();
  // It is slower than any staging. Its gap grows with the steps, from 1.7 times at 200 to 14 times at 4000.
  const double older_penalty = has_flash ? 1e6 : 0;
  for (const Arrangement& arrangement : Arrangement::all_for(keys)) {
    const Order order = arrangement.order(axes);
    const auto order_of = [&](const Axes& own) { return own == axes ? order : Order(own); };
    call.route(order.to_string(), order_of, older_penalty);
    if (!has_flash) {
      continue;
    }
    call.route(order.to_string(), order_of).kernel = flash_kernel;
    Route& padded = call.route(concat(order, " with padded steps"), order_of);
    padded.kernel = flash_kernel;
    for (std::size_t i = 0; i < padded.forms.size(); ++i) {
      if (const Argument& argument = call.arguments()[i]; argument.layout.axes() == axes) {
        const auto bucket = argument.name == "k" || argument.name == "v" ? key_bucket : query_bucket;
        padded.forms[i].padding = {bucket(axes[time], argument.layout.extents()[time])};
      }
    }
  }
  call.key().add(has_flash);
}

}  // namespace

Tensor attention(const Operand& q, const Operand& k, const Operand& v, const AttentionWeights& weights,
                 const AttentionOptions& options, const CallOptions& call) {
  return run("attention", call, [&](Call& declared) -> Body {
    const AttentionSpec& spec = weights.spec();
    const Roles& roles = declared.roles();
    const Axes axes = concat(roles.batch, roles.beam, roles.time, roles.channel);
    const Layout queries = declared.input("q", computed_steps(q, roles.time, options.step), axes);
    const Layout keys = declared.input("k", k, axes);
    declared.input("v", v, axes);
    const auto require = [&](std::string_view name, std::int64_t beams, const Layout& like, std::int64_t channels) {
      declared.require_type(name, {spec.dtype});
      declared.require_extents(name, {queries.extents()[batch], beams, like.extents()[time], channels});
    };
    const std::int64_t beams = queries.extents()[beam];
    const std::int64_t key_beams = keys.extents()[beam] == 1 ? 1 : beams;
    require("q", beams, queries, spec.query_size);
    require("k", key_beams, keys, spec.key_size);
    require("v", key_beams, keys, spec.value_size);
    declared.result({"y",
                     axes,
                     {queries.extents()[batch], beams, queries.extents()[time], output_size(spec)},
                     spec.dtype,
                     q.layout()});
    const std::int64_t whole = steps_of(q, roles.time);
    if (options.residual) {
      if (output_size(spec) != spec.query_size || steps_of(*options.residual, roles.time) != whole) {
        fail(ErrorCode::mismatch, "with a residual, it and y must have the extents of q, but q is ", q.layout(),
             ", the residual is ", options.residual->layout(), ", and y has ", output_size(spec), " channels");
      }
      declared.input("residual", computed_steps(*options.residual, roles.time, options.step), axes);
      require("residual", beams, queries, spec.query_size);
    }
    if (weights.space().bytes() > 0) {
      declared.parameter("weights", weights.space(), "W");
    }
    const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(head_key_size(spec))));
    if (!std::isfinite(scale) || scale < 0) {
      fail(ErrorCode::invalid_argument, "the scale is ", scale, ", but must be finite and not negative");
    }
    add_routes(declared, queries, keys, suits_flash(spec, options, scale));
    declared.key().add(spec.heads, spec.query_projection, spec.key_projection, spec.value_projection, spec.tf32);
    const std::array extents{queries.extents()[batch], queries.extents()[time], keys.extents()[time]};
    return
        [&, scale, extents, steps = AttentionSteps(queries, keys, whole, options)](Session& session, Handed operands) {
          if (operands.route->kernel != flash_kernel) {
            attend(session, operands, weights.spec(), steps, scale, options.residual.has_value());
            return;
          }
          const bool padded = !operands.route->forms[0].padding.empty();
          if (!padded && call.copy != CopyPolicy::never) {
            const Key family("layer", extents[0], weights.spec().heads, weights.spec().query_size, options.causal);
            require_steady_steps(session, family, extents[1], extents[2]);
          }
          attend_with_flash(session, operands, weights, options, steps, scale, padded);
        };
  })[0];
}

}  // namespace restride::cudnn
