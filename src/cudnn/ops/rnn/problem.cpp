#include "cudnn/ops/rnn/problem.hpp"

#include <array>

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/ops/rnn/network.hpp"
#include "cudnn/ops/rnn/spec.hpp"
#include "cudnn/runtime/generator.hpp"

namespace restride::cudnn {
namespace {

std::size_t last_slot(const Call& call) { return call.arguments().size() - 1; }

/// The passes, the batch and the channel. The first is the other axis of `given`, if that has one.
Axes state_axes(const Axes& given, const Roles& roles) {
  const Axes known = concat(roles.batch, roles.channel);
  char passes = known.contains('L') ? unused_letter(known) : 'L';
  for (const char letter : given.letters()) {
    passes = known.contains(letter) ? passes : letter;
  }
  return concat(passes, known);
}

/// cuDNN wants exactly three dimensions, with packed strides on those of extent 1 too.
cudnnTensorDescriptor_t describe_state(Session& session, const std::vector<std::int64_t>& extents, DType dtype) {
  return session.cached(Key("rnn state", extents, dtype), [&] {
    auto made = RESTRIDE_CUDNN_CREATE(Tensor);
    const std::array<std::int64_t, 3> strides{extents[1] * extents[2], extents[2], 1};
    RESTRIDE_CUDNN_CALL(cudnnSetTensorNdDescriptor, made.get(), data_type(dtype), 3, narrow(extents).data(),
                        narrow(strides).data());
    return made;
  });
}

}  // namespace

RnnProblem::RnnProblem(Call& call, const Tensor& input, const RnnWeights& weights, const RnnOptions& options)
    : spec_(weights.spec()),
      options_(options),
      given_(input.layout()),
      ordered_(call.input("x", input, sequence_axes(call.roles(), options.packed))),
      sequences_(ordered_, options) {
  call.require_type("x", {spec_.dtype});
  call.require_extents("x", sequence_extents(spec_.input_size));
  call.parameter("weights", weights.space(), "W");
  h = state_operand(call, "h", State::h, options.h);
  c = state_operand(call, "c", State::c, options.c);
  check_dropout(options.dropout);
  if (spec_.algorithm != RnnAlgorithm::standard && !sequences_.all_full()) {
    fail(ErrorCode::unsupported, "the persistent algorithms take only full sequences; use the standard one");
  }
  // Not the lengths themselves, or each batch would be timed anew.
  add_spec(call.key(), spec_).add(options.training, options.dropout > 0, sequences_.all_full());
}

std::int64_t RnnProblem::output_channels() const { return directions(spec_) * state_size(spec_); }

std::vector<std::int64_t> RnnProblem::sequence_extents(std::int64_t channels) const {
  std::vector<std::int64_t> extents(ordered_.extents().begin(), ordered_.extents().end());
  extents.back() = channels;
  return extents;
}

std::vector<std::int64_t> RnnProblem::state_extents(State state) const {
  return {passes(spec_), sequences_.batch(), state == State::h ? state_size(spec_) : spec_.hidden_size};
}

std::size_t RnnProblem::output_operand(Call& call, std::string_view name, const Tensor& tensor) {
  call.input(name, tensor, ordered_.axes());
  call.require_type(name, {spec_.dtype});
  call.require_extents(name, sequence_extents(output_channels()));
  return sequence_slots_.emplace_back(last_slot(call));
}

Slot RnnProblem::state_operand(Call& call, std::string_view name, State state,
                               const std::optional<Operand>& tensor) const {
  if (!tensor) {
    return {};
  }
  if (state == State::c && spec_.cell != RnnCell::lstm) {
    fail(ErrorCode::invalid_argument, name, " is given, but only an LSTM has a cell state");
  }
  call.input(name, *tensor, state_axes(tensor->layout().axes(), call.roles()));
  call.require_type(name, {spec_.dtype});
  call.require_extents(name, state_extents(state));
  return last_slot(call);
}

std::size_t RnnProblem::sequence_result(Call& call, std::string_view name, std::int64_t channels) {
  call.result({name, ordered_.axes(), sequence_extents(channels), spec_.dtype, given_});
  return sequence_slots_.emplace_back(last_slot(call));
}

Slot RnnProblem::state_result(Call& call, std::string_view name, State state) const {
  if (state == State::c && spec_.cell != RnnCell::lstm) {
    return {};
  }
  const std::optional<Operand>& initial = state == State::h ? options_.h : options_.c;
  const Axes axes = state_axes(initial ? initial->layout().axes() : Axes(), call.roles());
  const std::vector<std::int64_t> extents = state_extents(state);
  call.result({name, axes, extents, spec_.dtype, initial ? initial->layout() : Layout({axes, Order(axes)}, extents)});
  return last_slot(call);
}

void RnnProblem::add_route(Call& call, bool batch_major) const {
  const char* rows = options_.packed ? "packed" : "time-major";
  Route& route = call.route(batch_major ? "batch-major" : rows, [](const Axes& axes) { return Order(axes); });
  if (batch_major) {
    const Axes& axes = ordered_.axes();
    for (const std::size_t slot : sequence_slots_) {
      route.forms[slot].order = Order(concat(axes[1], axes[0], axes[2]));
    }
  }
  call.key().add(batch_major);
}

RnnProblem::Descriptors RnnProblem::describe(Session& session, const TensorView& input, const TensorView& output,
                                             std::optional<std::uint64_t> seed) const {
  const NetworkUse use{.padded = sequences_.arrangement(input.layout()) != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
                       .batch = sequences_.batch(),
                       .dropout = options_.training && spec_.layers > 1 ? options_.dropout : 0,
                       .seed = seed};
  Descriptors made{
      .network = network_descriptor(session, spec_, use),
      .x = sequences_.describe(session, input),
      .y = sequences_.describe(session, output),
      .h = describe_state(session, state_extents(State::h), spec_.dtype),
      .c = spec_.cell == RnnCell::lstm ? describe_state(session, state_extents(State::c), spec_.dtype) : nullptr,
      .workspace_bytes = 0,
      .reserve_bytes = 0};
  RESTRIDE_CUDNN_CALL(cudnnGetRNNTempSpaceSizes, session.handle(), made.network,
                      options_.training ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE, made.x,
                      &made.workspace_bytes, &made.reserve_bytes);
  return made;
}

}  // namespace restride::cudnn
