#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "restride/cudnn/call.hpp"
#include "restride/cudnn/named_tensors.hpp"

namespace restride::cudnn {

/// The formulas are PyTorch's.
enum class RnnCell { relu, tanh, lstm, gru };

/// Which products get a bias: that with the input, that with the state, or both, as in PyTorch.
enum class RnnBias { none, input, recurrent, both };

/// The persistent ones keep the recurrent weights on the chip, which suits small batches. They take neither a
/// projection nor unequal lengths, and cuDNN refuses sizes that do not fit.
enum class RnnAlgorithm {
  standard,
  persistent_static,
  persistent_dynamic,  ///< Compiles kernels for each batch size, on first use.
  persistent_small,    ///< For small hidden sizes.
};

/// A recurrent network, less the values of its weights.
struct RnnSpec {
  RnnCell cell = RnnCell::lstm;
  std::int64_t input_size = 0;
  std::int64_t hidden_size = 0;
  /// An LSTM's h is projected to this size, which is less than `hidden_size`. 0 is no projection.
  std::int64_t projection_size = 0;
  std::int64_t layers = 1;
  bool bidirectional = false;
  RnnBias bias = RnnBias::both;
  /// The first layer has no input matrices, and adds x itself to each gate. x must have `hidden_size` channels.
  bool skip_input = false;
  /// float16, which accumulates in float32, float32 or float64.
  DType dtype = dtype_of<float>();
  RnnAlgorithm algorithm = RnnAlgorithm::standard;
  /// Let tensor cores round float32 operands to 10 bits of mantissa.
  bool tf32 = false;
};

/// A network's weights, in cuDNN's weight space on a GPU. They are packed when loaded, and never by a call. Copies
/// share the memory, so as with a view, loading does not need a mutable object.
class RESTRIDE_API RnnWeights {
 public:
  /// All zeros. Of the options, only the context and the handle count.
  explicit RnnWeights(const RnnSpec& spec, Device device = Device::cuda(), const CallOptions& call = {});

  [[nodiscard]] const RnnSpec& spec() const noexcept { return spec_; }
  /// The whole space, along one axis W, for element-wise updates. Only cuDNN knows its arrangement.
  [[nodiscard]] const Tensor& space() const noexcept { return space_; }
  /// The same network over another space of this type and size, such as a gradient or an optimiser's state.
  [[nodiscard]] RnnWeights over(const Tensor& space) const;

  /// Writable views into the space, with the axes OI or O. A name is PyTorch's, with the gate if there are several:
  /// `weight_ih_l0.forget`, `bias_hh_l1_reverse.update`, `weight_hr_l0`. An LSTM's gates are `input`, `forget`, `cell`
  /// and `output`; a GRU's are `reset`, `update` and `new`.
  [[nodiscard]] NamedTensors gates() const;
  [[nodiscard]] Tensor gate(const std::string& name) const;

  // The sources have the weights' type, any strides, and any device. A matrix with the axes O and I is read by letter,
  // and all else by position. Nothing is written unless every one fits. They synchronise as `copy_to` does.

  /// From the `state_dict` of a `torch.nn.RNN`, `LSTM` or `GRU`.
  void load_pytorch(const NamedTensors& parameters, const Context& context = {}) const;
  /// From `get_weights()` of each Keras layer in turn: kernel, recurrent kernel and any bias, forward before backward.
  /// It transposes the kernels and reorders a GRU's gates. Keras's activations must be the default ones, or `relu` for
  /// a `SimpleRNN`. A GRU without `reset_after` computes another function, and is refused. Its bias gives it away; if
  /// it has no bias, pass on its `reset_after`.
  void load_keras(const std::vector<Tensor>& weights, bool reset_after = true, const Context& context = {}) const;
  /// Copies on the same GPU, with the names, shapes and gate order of PyTorch's `state_dict`.
  [[nodiscard]] NamedTensors to_pytorch(const Context& context = {}) const;

 private:
  RnnSpec spec_;
  Tensor space_;
  std::shared_ptr<const std::map<std::string, Window>> windows_;
};

}  // namespace restride::cudnn
