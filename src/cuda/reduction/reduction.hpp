#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "restride/tensor_view.hpp"

namespace restride::cuda {

enum class Fold { sum, product, max };

/// What becomes of an element before it is folded. A fold of squares ends with its square root.
enum class Term { plain, negated, absolute, square, zero_as_one };

/// `y = alpha * fold(term(x)) + beta * y`, in float32, or in float64 for that type. The same call gives the same bits.
struct Reduction {
  TensorView x;  ///< Of a floating-point type, with positive strides and from 1 to 2^31 - 1 elements.
  Axes axes;     ///< Those to fold.
  Fold fold = Fold::sum;
  Term term = Term::plain;
  bool propagate_nan = true;  ///< For a maximum.
  double alpha = 1;
  double beta = 0;
  void* y = nullptr;  ///< Of x's type, and dense in the order in which x stores its other axes.
  /// If not null, it is laid out as y, and gets each maximum's place along `axes`, whose last counts fastest.
  std::int32_t* indices = nullptr;
};

/// Gives GPU memory that is aligned to 16 bytes, and lasts until the queued work has finished.
using Scratch = std::function<void*(std::size_t bytes)>;

}  // namespace restride::cuda
