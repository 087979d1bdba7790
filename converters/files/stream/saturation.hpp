#pragma once

#include <cstdint>

#include "restride/tensor_view.hpp"

// Values that a cast cannot keep even roughly: those beyond the new type's range, and NaN among integers. An infinity
// that stays one is kept. Each `transform` here has a `dtype` and no `pad`.
namespace restride::files {

/// False if no element of `type` can saturate.
[[nodiscard]] bool may_saturate(DType type, const Transform& transform);

/// Holds at most 256 KiB meanwhile.
[[nodiscard]] std::int64_t count_saturated(const TensorView& source, const Transform& transform);

/// `transform` for `count` channels, starting with number `first`.
[[nodiscard]] Transform for_channels(Transform transform, std::int64_t first, std::int64_t count);

}  // namespace restride::files
