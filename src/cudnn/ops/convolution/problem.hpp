#pragma once

#include "cudnn/describe/types.hpp"
#include "cudnn/describe/window.hpp"
#include "cudnn/dispatch/execution.hpp"
#include "cudnn/graph/graph.hpp"
#include "restride/cudnn/convolution.hpp"

namespace restride::cudnn {

/// Which of x, the filter and y is computed from the other two.
enum class Direction { forward, data_gradient, filter_gradient };

inline constexpr std::string_view depthwise_kernel = "restride's depthwise kernel";
/// A factor is empty, so all sums are 0.
inline constexpr std::string_view no_kernel = "no elements";

/// A checked convolution. Its operands are two factors, the result, and then the addend and the bias if it has them.
/// The factors are x and the filter, dy and the filter, or x and dy.
struct Convolution {
  static constexpr std::size_t result = 2;
  static constexpr std::size_t addend = 3;
  // In a graph, the scaling factors have the slots after the last operand's.
  static constexpr std::size_t alpha_slot = 5;
  static constexpr std::size_t beta_slot = 6;

  Direction direction;
  const ConvolutionOptions& options;
  SlidingWindow window;
  /// Whether cuDNN reverses the filter. Otherwise any flip is in the filter's view, or in the staging of its gradient.
  bool reverses = false;
  DType operand_type;
  DType sum_type;
  SlidingWindow shown{};  ///< The window that cuDNN gets, where zeros in the operands stand in for a part of it.

  // The operands' places. For a gradient, y is dy, and the result stands for the tensor that it is the gradient of.
  [[nodiscard]] std::size_t x() const noexcept { return direction == Direction::data_gradient ? result : 0; }
  [[nodiscard]] std::size_t filter() const noexcept { return direction == Direction::filter_gradient ? result : 1; }
  [[nodiscard]] std::size_t y() const noexcept { return result + 1 - x() - filter(); }

  [[nodiscard]] bool has_addend() const noexcept { return options.addend && options.beta != 0; }
  [[nodiscard]] bool activates() const noexcept { return options.activation.kind != ActivationKind::identity; }
  [[nodiscard]] bool only_scales() const noexcept { return !has_addend() && !options.bias && !activates(); }
  /// Whether a lone convolution leaves anything to do. It is given no factor of its own, which some engines ignore.
  [[nodiscard]] bool has_epilogue() const noexcept { return options.alpha != 1 || !only_scales(); }
  /// The type that a lone convolution writes. An int8 result is rounded only once, after its epilogue.
  [[nodiscard]] DType bare_type(DType of_result) const noexcept {
    return of_result == int8 && has_epilogue() ? float32 : of_result;
  }
  /// All that a plan depends on besides its operands. Other scaling factors are given to it on each run.
  [[nodiscard]] Key key() const;
};

/// The engine that PyTorch bans for wrong results on such a problem with this version of cuDNN, or -1.
std::int64_t banned_engine(Direction direction, int spatial_axes, int version);

/// The convolution alone, or if `fused` with its epilogue.
Graph build_graph(const Convolution& convolution, Handed operands, bool fused);

/// Runs it on the kernel of the operands' route.
void convolve(const Convolution& convolution, Session& session, Handed operands);

/// Turns the bare `sums` into the result with calls of their own, where no engine does it all. `sums` is the result's
/// memory, unless that is the addend's or is int8. `has_bias` says whether a bias is still to be added.
void apply_epilogue(const Convolution& convolution, Session& session, const TensorView& sums, Handed operands,
                    bool has_bias);

}  // namespace restride::cudnn
