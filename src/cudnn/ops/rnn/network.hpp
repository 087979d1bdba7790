#pragma once

#include <cstdint>
#include <optional>

#include "cudnn/runtime/session.hpp"
#include "restride/cudnn/rnn_weights.hpp"

namespace restride::cudnn {

/// What cuDNN's descriptor of a network holds besides the spec. None of it moves the weights.
struct NetworkUse {
  bool padded = false;
  std::int64_t batch = 0;  ///< 0 if the network will not be run.
  double dropout = 0;
  /// Restarts the generator of the masks.
  std::optional<std::uint64_t> seed{};
};

/// Adds all of `spec` to `key`.
Key& add_spec(Key& key, const RnnSpec& spec);

cudnnRNNDescriptor_t network_descriptor(Session& session, const RnnSpec& spec, const NetworkUse& use);

}  // namespace restride::cudnn
