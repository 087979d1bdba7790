#include "cudnn/ops/attention/descriptor.hpp"

#include "cudnn/describe/types.hpp"

namespace restride::cudnn {
namespace {

cudnnMathType_t math_type(const AttentionSpec& spec) {
  if (spec.dtype == float16) {
    return CUDNN_TENSOR_OP_MATH;
  }
  return spec.dtype == float32 && !spec.tf32 ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH;
}

}  // namespace

AttentionDescriptor::AttentionDescriptor(cudnnHandle_t handle, const AttentionSpec& spec, const AttentionUse& use)
    : layer(RESTRIDE_CUDNN_CREATE(Attn)) {
  const unsigned mode =
      CUDNN_ATTN_QUERYMAP_ALL_TO_ONE | (spec.bias ? CUDNN_ATTN_ENABLE_PROJ_BIASES : CUDNN_ATTN_DISABLE_PROJ_BIASES);
  const auto size = [](std::int64_t checked) { return static_cast<int>(checked); };
  RESTRIDE_CUDNN_CALL(cudnnSetAttnDescriptor, layer.get(), mode, size(spec.heads), use.scale, data_type(spec.dtype),
                      data_type(scalar_type(spec.dtype)), math_type(spec), nullptr, nullptr, size(spec.query_size),
                      size(spec.key_size), size(spec.value_size), size(spec.query_projection),
                      size(spec.key_projection), size(spec.value_projection), size(spec.output_projection),
                      use.query_steps, use.key_steps, use.batch, use.beams);
  RESTRIDE_CUDNN_CALL(cudnnGetMultiHeadAttnBuffers, handle, layer.get(), &weight_bytes, &workspace_bytes, nullptr);
}

}  // namespace restride::cudnn
