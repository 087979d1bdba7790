#pragma once

#include <optional>
#include <string_view>

#include "cudnn/dispatch/call.hpp"
#include "cudnn/ops/rnn/sequences.hpp"

namespace restride::cudnn {

/// An operand's number in its call, if it is there.
using Slot = std::optional<std::size_t>;

inline const void* source(Handed operands, Slot slot) { return slot ? operands[*slot].data() : nullptr; }
inline void* target(Handed operands, Slot slot) { return slot ? operands[*slot].mutable_data() : nullptr; }

enum class State { h, c };

/// What the forward call and the gradient share. Making one declares x, the weights and any initial states.
class RnnProblem {
 public:
  RnnProblem(Call& call, const Tensor& input, const RnnWeights& weights, const RnnOptions& options);

  /// Declares an operand with the extents of y, or of a state.
  std::size_t output_operand(Call& call, std::string_view name, const Tensor& tensor);
  Slot state_operand(Call& call, std::string_view name, State state, const std::optional<Operand>& tensor) const;
  /// Declares a result that follows x, or an initial state. There is no c but in an LSTM.
  std::size_t sequence_result(Call& call, std::string_view name, std::int64_t channels);
  Slot state_result(Call& call, std::string_view name, State state) const;
  void add_route(Call& call, bool batch_major) const;

  struct Descriptors {
    cudnnRNNDescriptor_t network;
    cudnnRNNDataDescriptor_t x, y;
    cudnnTensorDescriptor_t h, c;
    std::size_t workspace_bytes, reserve_bytes;
  };
  [[nodiscard]] Descriptors describe(Session& session, const TensorView& input, const TensorView& output,
                                     std::optional<std::uint64_t> seed) const;

  [[nodiscard]] std::int64_t output_channels() const;

  static constexpr std::size_t x = 0;
  static constexpr std::size_t space = 1;
  Slot h, c;

 private:
  [[nodiscard]] std::vector<std::int64_t> sequence_extents(std::int64_t channels) const;
  [[nodiscard]] std::vector<std::int64_t> state_extents(State state) const;

  const RnnSpec& spec_;
  const RnnOptions& options_;
  Layout given_;
  Layout ordered_;  // x, with its axes in cuDNN's order.
  Sequences sequences_;
  std::vector<std::size_t> sequence_slots_{x};
};

/// What a training call leaves for its gradient.
struct RnnTape {
  Tensor x;
  RnnWeights weights;
  RnnOptions options;
  Roles roles;
  Tensor y;
  /// cuDNN's own record, which holds for one arrangement of the sequences.
  Tensor reserve;
  bool batch_major;
};

}  // namespace restride::cudnn
