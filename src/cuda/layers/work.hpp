#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "restride/tensor_view.hpp"

// The layers that run on restride's own kernels, because cuDNN's are far from copy speed on them. Unless one says
// otherwise, its tensors are dense, aligned to 16 bytes and of one floating-point type, and have from 1 to 2^31 - 1
// elements. The arithmetic is float32, or float64 for that type, and the same call gives the same bits.
namespace restride::cuda {

/// Gives GPU memory that is aligned to 16 bytes, and lasts until the queued work has finished.
using Scratch = std::function<void*(std::size_t bytes)>;

/// Queues one of the structs below on the current GPU. It is not public, but is exported for the cuDNN library.
template <class Work>
RESTRIDE_API void queue(const Work& work, const Scratch& scratch, Stream stream);

enum class Fold { sum, product, max };

/// What becomes of an element before it is folded. A fold of squares ends with its square root.
enum class Term { plain, negated, absolute, square, zero_as_one };

/// `y = alpha * fold(term(x)) + beta * y`.
struct RESTRIDE_API Reduction {
  TensorView x;  ///< With any positive strides.
  Axes axes;     ///< Those to fold.
  Fold fold = Fold::sum;
  Term term = Term::plain;
  bool propagate_nan = true;  ///< For a maximum.
  double alpha = 1;
  double beta = 0;
  void* y = nullptr;  ///< Dense in the order in which x stores its other axes.
  /// If not null, it is laid out as y, and gets each maximum's place along `axes`, whose last counts fastest.
  std::int32_t* indices = nullptr;
  std::optional<DType> y_type{};  ///< That of x, or a 16-bit one beside float32.
};

enum class Curve { identity, relu, clipped_relu, sigmoid, tanh, elu, square_root, complement };

/// With `gradient`, the curve is not applied. The result is b times the curve's slope, where a is the curve's argument
/// for the two ReLUs, and its value for the others.
enum class Join { none, add, multiply, minimum, maximum, gradient };

/// `y = alpha * curve(join(alpha_a * a, alpha_b * b)) + beta * y`. With a beta of 0, y is not read.
struct Formula {
  Join join = Join::none;
  Curve curve = Curve::identity;
  double coefficient = 0;  ///< The ceiling of a clipped ReLU, or the scale of an ELU.
  bool propagate_nan = true;
  double alpha_a = 1;
  double alpha_b = 1;
  double alpha = 1;
  double beta = 0;
};

/// a and b have the axes of y, each in its own order, and repeat along those where their extent is 1. Either may be y.
struct RESTRIDE_API Pointwise {
  Formula formula;
  const TensorView& a;
  const TensorView& b;  ///< Not read without a join.
  const TensorView& y;
};

/// What all norms read and write. The parameters, and their gradients, have the type of the arithmetic or that of x.
struct NormData {
  DType dtype;
  DType parameter_type;
  double epsilon;
  const void* x = nullptr;
  const void* dy = nullptr;     ///< Null unless the gradient is wanted.
  void* y = nullptr;            ///< For the gradient, that of x.
  const void* scale = nullptr;  ///< If null, ones.
  const void* bias = nullptr;   ///< If null, zeros.
  void* dscale = nullptr;       ///< If null, neither this nor the next is computed.
  void* dbias = nullptr;        ///< May be null by itself.
};

/// `y = alpha * normalisation + beta * y`, on tensors that are row-major (slabs, outer, lines, inner).
///
/// The lines of all slabs together are row-major (any samples, channels, inner_samples). Statistics are taken over the
/// outer and inner axes, and over `group` neighbouring channels. They have the type of the arithmetic.
struct RESTRIDE_API ChannelNorm {
  /// `statistics` is training without a y.
  enum class Pass { inference, training, statistics, gradient };

  Pass pass;
  NormData data;
  std::int64_t slabs = 1, outer, lines, inner;
  std::int64_t channels, group = 1, inner_samples = 1;
  double alpha = 1, beta = 0;
  void* mean = nullptr;            ///< Training writes this and the next. The other passes only read them.
  void* spread = nullptr;          ///< The variance for inference, and otherwise the inverse deviation.
  std::array<void*, 2> running{};  ///< The mean and the variance that training updates, or nulls.
  double momentum = 0;
};

/// Normalises tensors that are row-major (outer, length, inner) along the middle axis, which the parameters have too.
struct RESTRIDE_API LayerNorm {
  NormData data;
  std::int64_t outer, length, inner;
  bool centres;  ///< Whether the mean is taken away.
};

/// Writes integers of the host's into GPU memory. They travel with the launches, so nothing waits for an upload.
struct RESTRIDE_API Lengths {
  std::span<const int> values;
  int* destination;
};

/// Zeroes the steps that lie past each sample's length. The axes are samples, heads, steps and features. Features are
/// contiguous, and each step's start and end lie at multiples of 4 bytes.
struct RESTRIDE_API Tails {
  const TensorView& sequences;
  const int* lengths;  ///< On the GPU.
};

/// Where a sequence of dropout masks stands. It lives on the GPU, so that each replay of a graph draws a new mask.
struct MaskCounter {
  std::uint64_t seed;
  std::uint64_t masks;
  std::uint32_t finished_blocks;
};

/// x and y have one layout, and may be the same. The mask has a bit for each element, in the order of memory.
struct RESTRIDE_API Dropout {
  const TensorView& x;
  const TensorView& y;
  void* mask;
  double probability;
  MaskCounter* counter = nullptr;       ///< Draws and writes the mask. If null, the mask is read.
  std::optional<std::uint64_t> seed{};  ///< Restarts the counter first.
};

/// A window without dilation over three axes, of which the first ones are neutral for data that has fewer.
struct Windows {
  using Three = std::array<std::int32_t, 3>;

  Three size{1, 1, 1};
  Three stride{1, 1, 1};
  Three before{0, 0, 0};
  Three positions{1, 1, 1};
};

/// Copies each window of `image` into the channels of one position of `patches`, with zeros for what lies outside and
/// for any further channels. Both have a batch, a channel and then space as their axes, and 2- or 4-byte elements.
/// A patch has an even length; channels-first, there is also one position or an even number.
struct RESTRIDE_API Patches {
  const TensorView& image;
  const TensorView& patches;
  Windows windows;
  bool channels_last;  ///< The order of both tensors, and of the elements within a patch.
  /// The transpose: each element of the image becomes the sum of those that would be its copies.
  bool scatters = false;
};

/// A convolution of each channel with a filter of its own, over two axes. x and y have the axes of NCHW and the filter
/// those of OIHW. The type has 2 or 4 bytes.
struct RESTRIDE_API Depthwise {
  enum class Result { y, x, filter };

  /// Whether there is a kernel. Channels-last, each thread takes 8 bytes of a pixel.
  static bool takes(const Windows& windows, std::int64_t pixel_bytes, bool channels_last) {
    const std::int32_t along = windows.size[channels_last ? 2 : 1];
    const std::int32_t across = windows.size[channels_last ? 1 : 2];
    return (along == 3 || along == 5 || along == 7) && across <= 7 && windows.stride[1] == windows.stride[2] &&
           windows.stride[2] <= 2 && (!channels_last || pixel_bytes % 8 == 0);
  }

  Result result;  ///< The tensor that is written: y, or the gradient of another from that of y.
  const TensorView& x;
  const TensorView& filter;
  const TensorView& y;
  Windows windows;
  bool channels_last;
  bool reverses;               ///< Whether the filter is taken in reverse along both axes.
  const void* bias;            ///< Added to each channel of x or y, unless it is null.
  std::int64_t scratch_limit;  ///< In bytes. The filter's gradient needs at least 4 for each of its elements.
};

}  // namespace restride::cuda
