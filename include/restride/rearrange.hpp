#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "restride/tensor.hpp"

namespace restride {

/// The extents of those names in a pattern that the shape does not settle.
using Sizes = std::map<std::string, std::int64_t>;

/// einops's `rearrange`. The left side of the pattern goes by the order of x's subscripts, and `axes` names the
/// result's. The result is a view wherever strides allow, and otherwise a row-major copy, made as by `copy_to`.
///
///     rearrange(images, "b c (h p) (w q) -> b (h w) (p q c)", "NTC", {{"p", 16}, {"q", 16}})
[[nodiscard]] RESTRIDE_API Tensor rearrange(const Tensor& x, std::string_view pattern, const Axes& axes,
                                            const Sizes& sizes = {}, const Context& context = {});
/// The same for memory that the caller keeps alive.
[[nodiscard]] inline Tensor rearrange(const TensorView& x, std::string_view pattern, const Axes& axes,
                                      const Sizes& sizes = {}, const Context& context = {}) {
  return rearrange(Tensor(x, nullptr), pattern, axes, sizes, context);
}

}  // namespace restride
