#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "restride/dtype.hpp"

namespace restride {

/// Lengthens `axis`, and never shortens it. Give either its new `extent`, or the margins `before` and `after`. With an
/// extent, `before` of the new indices come at the start and the rest at the end. It works on any element type.
struct Pad {
  char axis = 'C';
  std::int64_t extent = 0;
  std::int64_t before = 0;
  /// How many to add at the end, in place of giving `extent`.
  std::optional<std::int64_t> after{};
};

/// What a copy does besides moving elements, in the same pass. The default does nothing, and uses no heap.
/// docs/transforms.md defines every bit of the result, which is the same on each device and instruction set. It also
/// is the same whatever rounding mode or flush-to-zero setting the program has chosen for its threads, except that
/// float32 coefficients are rounded in the caller's mode.
///
/// On a GPU the work needs no scratch memory, and can be captured in a CUDA graph. Lists of `mean` and `std` take one
/// launch for each 128 channels, or 64 in float64. Between host and GPU the narrower type crosses the bus, so uint8
/// images cross as uint8, and float64 that becomes float32 crosses as float32. Dense pinned memory crosses as it is.
struct Transform {
  /// The result's element type. Casts go among bool, the integer types, float16, bfloat16, float32 and float64. They
  /// round once, to nearest with ties to even. To an integer type they then saturate, and NaN gives 0. All but zero is
  /// true.
  std::optional<DType> dtype{};

  /// Each element becomes `(x * scale - mean) / std`. A list has one value per index of C, one value for all, or none.
  /// The indices are those of the view that is passed, so after `flip('C')` the lists are in the flipped order. All
  /// must be finite, and the divisor not 0.
  double scale = 1;
  std::vector<double> mean{};
  std::vector<double> std{};
  /// Goes the way back instead: `(x * std + mean) / scale`.
  bool inverse = false;

  std::vector<Pad> pad{};
  /// The value of the elements that `pad` adds. It is cast, but not normalised.
  double fill = 0;

  /// Whether the source's numbers are in the other byte order than the machine's. It must be in host memory.
  bool swap_bytes = false;

  [[nodiscard]] bool normalizes() const noexcept { return scale != 1 || !mean.empty() || !std.empty(); }
};

}  // namespace restride
