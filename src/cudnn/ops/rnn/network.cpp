#include "cudnn/ops/rnn/network.hpp"

#include <array>

#include "cudnn/describe/types.hpp"
#include "cudnn/ops/rnn/spec.hpp"
#include "cudnn/runtime/generator.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

/// `values` are cuDNN's, in the order of our own enumeration.
template <class Ours, class Theirs>
Theirs translate(std::string_view what, Ours ours, const std::array<Theirs, 4>& values) {
  if (static_cast<std::size_t>(ours) >= values.size()) {
    fail(ErrorCode::invalid_argument, "there is no ", what, ' ', static_cast<int>(ours));
  }
  return values[static_cast<std::size_t>(ours)];
}

cudnnMathType_t math_type(const RnnSpec& spec) {
  if (spec.dtype == float16) {
    return CUDNN_TENSOR_OP_MATH;
  }
  return spec.dtype == float32 && !spec.tf32 ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH;  // The default allows TF32.
}

/// Each member refers to the one before.
struct Network {
  std::optional<Tensor> states;
  std::shared_ptr<cudnnDropoutStruct> dropout = RESTRIDE_CUDNN_CREATE(Dropout);
  std::shared_ptr<cudnnRNNStruct> descriptor = RESTRIDE_CUDNN_CREATE(RNN);
};

void describe(const Network& network, const RnnSpec& spec, bool padded) {
  RESTRIDE_CUDNN_CALL(
      cudnnSetRNNDescriptor_v8, network.descriptor.get(),
      translate("algorithm", spec.algorithm,
                std::array{CUDNN_RNN_ALGO_STANDARD, CUDNN_RNN_ALGO_PERSIST_STATIC, CUDNN_RNN_ALGO_PERSIST_DYNAMIC,
                           CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H}),
      translate("cell", spec.cell, std::array{CUDNN_RNN_RELU, CUDNN_RNN_TANH, CUDNN_LSTM, CUDNN_GRU}),
      translate(
          "bias mode", spec.bias,
          std::array{CUDNN_RNN_NO_BIAS, CUDNN_RNN_SINGLE_INP_BIAS, CUDNN_RNN_SINGLE_REC_BIAS, CUDNN_RNN_DOUBLE_BIAS}),
      spec.bidirectional ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL,
      spec.skip_input ? CUDNN_SKIP_INPUT : CUDNN_LINEAR_INPUT, data_type(spec.dtype),
      data_type(scalar_type(spec.dtype)), math_type(spec), static_cast<int>(spec.input_size),
      static_cast<int>(spec.hidden_size), static_cast<int>(state_size(spec)), static_cast<int>(spec.layers),
      network.dropout.get(), padded ? CUDNN_RNN_PADDED_IO_ENABLED : CUDNN_RNN_PADDED_IO_DISABLED);
}

}  // namespace

Key& add_spec(Key& key, const RnnSpec& spec) {
  return key.add(spec.cell, spec.input_size, spec.hidden_size, spec.projection_size, spec.layers, spec.bidirectional,
                 spec.bias, spec.skip_input, spec.dtype, spec.algorithm, spec.tf32);
}

cudnnRNNDescriptor_t network_descriptor(Session& session, const RnnSpec& spec, const NetworkUse& use) {
  const std::optional<Tensor> states = use.dropout > 0 ? std::optional(cudnn_states(session, use.seed)) : std::nullopt;
  const std::int64_t compiled_batch = spec.algorithm == RnnAlgorithm::persistent_dynamic ? use.batch : 0;
  Key key("rnn", use.padded, compiled_batch, use.dropout,
          reinterpret_cast<std::uintptr_t>(states ? states->data() : nullptr));
  const auto make = [&] {
    auto made = std::make_shared<Network>(Network{states});
    if (states) {
      RESTRIDE_CUDNN_CALL(cudnnRestoreDropoutDescriptor, made->dropout.get(), session.handle(),
                          static_cast<float>(use.dropout), states->mutable_data(), states->bytes(),
                          use.seed.value_or(0));
    } else {
      RESTRIDE_CUDNN_CALL(cudnnSetDropoutDescriptor, made->dropout.get(), session.handle(), 0.0F, nullptr, 0, 0);
    }
    describe(*made, spec, use.padded);
    if (compiled_batch > 0) {
      RESTRIDE_CUDNN_CALL(cudnnBuildRNNDynamic, session.handle(), made->descriptor.get(),
                          static_cast<int>(compiled_batch));
    }
    return made;
  };
  return session.cached(add_spec(key, spec), make)->descriptor.get();
}

}  // namespace restride::cudnn
