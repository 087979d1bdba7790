// The weight space, and where cuDNN says that each projection lies in it.

#include <array>

#include "cuda/backend.hpp"
#include "cudnn/ops/attention/descriptor.hpp"
#include "cudnn/ops/attention/spec.hpp"
#include "cudnn/runtime/session.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

using Windows = std::map<std::string, Window>;

/// cuDNN reports (heads, outputs, inputs), with strides of its own choice, and 1 for an axis that a part lacks.
Window locate(Session& session, const AttentionDescriptor& described, const Tensor& space,
              cudnnMultiHeadAttnWeightKind_t kind, const Axes& axes) {
  const auto shape = RESTRIDE_CUDNN_CREATE(Tensor);
  void* address = nullptr;
  RESTRIDE_CUDNN_CALL(cudnnGetMultiHeadAttnWeights, session.handle(), described.layer.get(), kind, space.bytes(),
                      space.data(), shape.get(), &address);
  cudnnDataType_t type{};
  int rank = 0;
  std::array<int, 3> extents{};
  std::array<int, 3> strides{};
  RESTRIDE_CUDNN_CALL(cudnnGetTensorNdDescriptor, shape.get(), 3, &type, &rank, extents.data(), strides.data());
  const Layout layout("HOI", {extents[0], extents[1], extents[2]}, {strides[0], strides[1], strides[2]});
  const std::int64_t offset =
      (static_cast<const std::byte*>(address) - static_cast<const std::byte*>(space.data())) / space.dtype().size();
  if (rank != 3 || offset < 0 || offset + layout.max_offset() >= space.layout().size()) {
    fail(ErrorCode::device, "cuDNN puts ", layout, " at element ", offset, " of the weight space ", space);
  }
  return {layout.conform(axes), offset};
}

Windows locate_parts(Session& session, const AttentionSpec& spec, const Tensor& space) {
  struct Projection {
    std::string name;
    std::int64_t size;
    cudnnMultiHeadAttnWeightKind_t matrix;
    cudnnMultiHeadAttnWeightKind_t bias;
  };
  const AttentionDescriptor described(session.handle(), spec, {});
  Windows windows;
  for (const auto& [name, size, matrix, bias] :
       {Projection{"query", spec.query_projection, CUDNN_MH_ATTN_Q_WEIGHTS, CUDNN_MH_ATTN_Q_BIASES},
        Projection{"key", spec.key_projection, CUDNN_MH_ATTN_K_WEIGHTS, CUDNN_MH_ATTN_K_BIASES},
        Projection{"value", spec.value_projection, CUDNN_MH_ATTN_V_WEIGHTS, CUDNN_MH_ATTN_V_BIASES},
        Projection{"output", spec.output_projection, CUDNN_MH_ATTN_O_WEIGHTS, CUDNN_MH_ATTN_O_BIASES}}) {
    if (size > 0) {
      windows[name + ".weight"] = locate(session, described, space, matrix, "HOI");
    }
    if (size > 0 && spec.bias) {
      windows[name + ".bias"] = locate(session, described, space, bias, name == "output" ? "O" : "HO");
    }
  }
  return windows;
}

Tensor zeroed_space(const AttentionSpec& spec, Device device, const CallOptions& call) {
  Session session(device, call);
  const auto bytes = static_cast<std::int64_t>(AttentionDescriptor(session.handle(), spec, {}).weight_bytes);
  const Tensor space = Tensor::empty(Format("W"), {bytes / spec.dtype.size()}, spec.dtype, device, call.context);
  if (bytes > 0) {
    session.hold(space);
    cuda::clear(space.mutable_data(), space.bytes(), device, call.context.stream);
  }
  return space;
}

}  // namespace

AttentionWeights::AttentionWeights(const AttentionSpec& spec, Device device, const CallOptions& call) try
    : spec_(completed(spec)), space_(zeroed_space(spec_, device, call)) {
  Session session(device, call);
  windows_ = std::make_shared<Windows>(locate_parts(session, spec_, space_));
} catch (const Error& error) {
  fail(error.code(), "AttentionWeights: ", error.what());
}

NamedTensors AttentionWeights::parts() const {
  NamedTensors views;
  for (const auto& [name, window] : *windows_) {
    views.emplace(name, space_.through(window));
  }
  return views;
}

Tensor AttentionWeights::part(const std::string& name) const {
  if (!windows_->contains(name)) {
    std::string names;
    for (const auto& [known, window] : *windows_) {
      names += concat(names.empty() ? "" : ", ", known);
    }
    fail(ErrorCode::invalid_argument, "this layer has no \"", name, "\"; it has ",
         names.empty() ? "no weights" : names);
  }
  return space_.through(windows_->at(name));
}

}  // namespace restride::cudnn
