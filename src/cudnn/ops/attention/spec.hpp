#pragma once

#include "restride/cudnn/attention_weights.hpp"

namespace restride::cudnn {

/// Fills in the key and value sizes. Throws if cuDNN has no such layer.
AttentionSpec completed(AttentionSpec spec);

/// The sizes of a head's keys and values, and the channels of y.
inline std::int64_t head_key_size(const AttentionSpec& spec) {
  return spec.key_projection > 0 ? spec.key_projection : spec.key_size;
}
inline std::int64_t head_value_size(const AttentionSpec& spec) {
  return spec.value_projection > 0 ? spec.value_projection : spec.value_size;
}
inline std::int64_t output_size(const AttentionSpec& spec) {
  return spec.output_projection > 0 ? spec.output_projection : spec.heads * head_value_size(spec);
}

}  // namespace restride::cudnn
