#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "restride/cudnn/call.hpp"
#include "restride/cudnn/named_tensors.hpp"

namespace restride::cudnn {

/// A multi-head attention layer, less the values of its weights.
struct AttentionSpec {
  std::int64_t heads = 1;
  /// The channels of q, k and v. A key size of 0 is the query's, and a value size of 0 is the key's.
  std::int64_t query_size = 0;
  std::int64_t key_size = 0;
  std::int64_t value_size = 0;
  /// The size that each head projects to. With 0, every head takes the whole operand as it is. Queries and keys must
  /// end up with one size.
  std::int64_t query_projection = 0;
  std::int64_t key_projection = 0;
  std::int64_t value_projection = 0;
  /// The channels of y. With 0, y holds the heads' results one after the other.
  std::int64_t output_projection = 0;
  /// Whether each projection has a bias.
  bool bias = true;
  /// float16, which accumulates in float32, float32 or float64.
  DType dtype = dtype_of<float>();
  /// Let tensor cores round float32 operands to 10 bits of mantissa.
  bool tf32 = false;
};

/// A layer's weights, in cuDNN's weight space on a GPU. They are packed when loaded, and never by a call. Copies share
/// the memory, so as with a view, loading does not need a mutable object.
class RESTRIDE_API AttentionWeights {
 public:
  /// All zeros. Of the options, only the context and the handle count.
  explicit AttentionWeights(const AttentionSpec& spec, Device device = Device::cuda(), const CallOptions& call = {});

  /// With the key and value sizes filled in.
  [[nodiscard]] const AttentionSpec& spec() const noexcept { return spec_; }
  /// The whole space, along one axis W. Only cuDNN knows its arrangement. It is empty if nothing is projected.
  [[nodiscard]] const Tensor& space() const noexcept { return space_; }

  /// Writable views into the space, for those of `query`, `key`, `value` and `output` that are projected. A matrix,
  /// such as `key.weight`, has the axes HOI, where H counts heads. `output.bias` has the axis O, and the other biases
  /// HO. Copy any framework's weights into them by letter: Keras's kernels are IHO, and its output kernel is HIO.
  [[nodiscard]] NamedTensors parts() const;
  [[nodiscard]] Tensor part(const std::string& name) const;

  /// From the `state_dict` of a `torch.nn.MultiheadAttention`. The sources have the weights' type, any strides, and any
  /// device. A matrix with the axes O and I is read by letter, and all else by position. Nothing is written unless
  /// every one fits. It synchronises as `copy_to` does.
  void load_pytorch(const NamedTensors& parameters, const Context& context = {}) const;

 private:
  AttentionSpec spec_;
  Tensor space_;
  std::shared_ptr<const std::map<std::string, Window>> windows_;
};

}  // namespace restride::cudnn
