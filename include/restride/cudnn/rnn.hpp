#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "restride/cudnn/call.hpp"
#include "restride/cudnn/rnn_weights.hpp"

namespace restride::cudnn {

struct RnnOptions {
  /// The initial states, zero if absent; only an LSTM has c. Besides N and C they have an axis of any letter, which
  /// counts the layers, and within each the directions.
  std::optional<Operand> h{};
  std::optional<Operand> c{};
  /// The steps of each sequence, from 1 to the extent of T. If empty, all are full. Past its end, y is zero.
  std::vector<std::int64_t> lengths{};
  /// x has no N and no gaps: T runs over the first step of every sequence, then the second of those that have one, and
  /// so on, as in PyTorch's `PackedSequence`. So does y. It needs `lengths`, longest first.
  bool packed = false;

  /// Keep what `rnn_gradient` needs, and apply the dropout.
  bool training = false;
  /// In training, the share of each layer's output that is zeroed on its way to the next. The rest is scaled to keep
  /// the mean. The first call with dropout synchronises the default stream, so make it before capturing a graph.
  double dropout = 0;
  /// Restarts the generator that the handle keeps for the stream. That is slow and repeats the masks, so give it on the
  /// first step only. If empty, the generator runs on, from a random start.
  std::optional<std::uint64_t> seed{};
};

struct RnnTape;

struct RnnResult {
  /// The last layer's h at each step. C holds the forward direction, then the reverse one.
  Tensor y;
  /// The final states. Each follows its initial state's format, or else is LNC.
  Tensor h;
  std::optional<Tensor> c;
  /// In training: it refers to the operands and y, none of which may change before the gradient is taken.
  std::shared_ptr<const RnnTape> tape;
};

/// Runs a recurrent network. x has the axes T, N (which may be absent) and C, and the weights' type. The call's format
/// or `out` is for y. The batch is never split.
///
/// x and y go in directly if both are stored TNC, both NTC, or packed as TC, and the states if they are stored LNC. T
/// is at most 65535, and no operand may reach 2^31 elements. `explain` needs a GPU here, because the weights exist only
/// on one.
[[nodiscard]] RESTRIDE_API RnnResult rnn(const Operand& x, const RnnWeights& weights, const RnnOptions& options = {},
                                         const CallOptions& call = {});

struct RnnGradientOptions {
  /// The gradients of the final states, zero if absent.
  std::optional<Operand> dh{};
  std::optional<Operand> dc{};
  /// Whether to compute the gradient of the weights.
  bool weights = true;
};

/// Each follows the format of what it is the gradient of. Past the end of a sequence, dx is zero.
struct RnnGradients {
  Tensor dx;
  Tensor dh;
  std::optional<Tensor> dc;
  std::optional<RnnWeights> dweights;
};

/// The gradients of the operands of a training call, from `dy`, that of its y. It may be called more than once, and
/// copies cuDNN's reserve space each time. The roles are those of the forward call, and the format or `out` is for dx.
[[nodiscard]] RESTRIDE_API RnnGradients rnn_gradient(const RnnResult& forward, const Operand& dy,
                                                     const RnnGradientOptions& options = {},
                                                     const CallOptions& call = {});

}  // namespace restride::cudnn
