#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "restride/dtype.hpp"

namespace restride {

/// Lengthens `axis` to `extent`, with `before` of the new indices at its start and the rest at its end.
struct Pad {
  char axis = 'C';
  std::int64_t extent = 0;
  std::int64_t before = 0;
  /// How many to add at the end, in place of giving `extent`.
  std::optional<std::int64_t> after{};
};

/// What a copy does besides moving elements, in the same pass. The default does nothing, and uses no heap.
/// docs/transforms.md defines every bit of the result, which is the same on each device.
struct Transform {
  /// The result's element type. Casts go among bool, the integer types, float16, bfloat16, float32 and float64. They
  /// round once, to nearest with ties to even. To an integer type they then saturate, and NaN gives 0. All but zero is
  /// true.
  std::optional<DType> dtype{};

  /// Each element becomes `(x * scale - mean) / std`. A list has one value per index of C, one value for all, or none.
  double scale = 1;
  std::vector<double> mean{};
  std::vector<double> std{};
  /// Goes the way back instead: `(x * std + mean) / scale`.
  bool inverse = false;

  std::vector<Pad> pad{};
  /// The value of the padding in the result. It is cast, but not normalised.
  double fill = 0;

  /// Whether the source's numbers are in the other byte order than the machine's. It must be in host memory.
  bool swap_bytes = false;

  [[nodiscard]] bool normalizes() const noexcept { return scale != 1 || !mean.empty() || !std.empty(); }
};

}  // namespace restride
