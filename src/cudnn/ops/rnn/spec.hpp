#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "restride/cudnn/rnn_weights.hpp"

namespace restride::cudnn {

/// Throws for a network that cuDNN does not have.
void check_spec(const RnnSpec& spec);

inline std::int64_t directions(const RnnSpec& spec) { return spec.bidirectional ? 2 : 1; }
/// A pass is one direction of one layer, which cuDNN calls a pseudo-layer.
inline std::int64_t passes(const RnnSpec& spec) { return spec.layers * directions(spec); }
/// The channels of h.
inline std::int64_t state_size(const RnnSpec& spec) {
  return spec.projection_size > 0 ? spec.projection_size : spec.hidden_size;
}

/// What each gate adds to a parameter's name, in the order of both cuDNN and PyTorch.
std::span<const std::string_view> gate_suffixes(RnnCell cell);

/// PyTorch's name for a pass's parameter of a `kind` such as `weight_ih`.
std::string parameter_name(const RnnSpec& spec, std::string_view kind, std::int64_t pass);

}  // namespace restride::cudnn
