#pragma once

#include <memory>

#include "cudnn/runtime/library.hpp"
#include "restride/cudnn/attention_weights.hpp"

namespace restride::cudnn {

/// What cuDNN wants to know of a call in advance. None of it bears on the weight space.
struct AttentionUse {
  double scale = 1;
  int query_steps = 1;
  int key_steps = 1;
  int batch = 1;
  int beams = 1;  ///< Of the queries. They share their keys.
};

struct AttentionDescriptor {
  AttentionDescriptor(cudnnHandle_t handle, const AttentionSpec& spec, const AttentionUse& use);

  std::shared_ptr<cudnnAttnStruct> layer;
  std::size_t weight_bytes = 0;
  std::size_t workspace_bytes = 0;  ///< For inference.
};

}  // namespace restride::cudnn
