#pragma once

#include <cstdint>

#include "restride/layout.hpp"

namespace restride::detail {

/// The free operations of `TensorView` and `Tensor`. None copies or synchronises; `Layout` has their contracts.
/// For a tensor NHWC (8, 48, 64, 3):
///
///     view("NCHW")                NCHW (8, 3, 48, 64)
///     rename("BYXC")              BYXC (8, 48, 64, 3)
///     slice('N', {2, 8, 2})       NHWC (3, 48, 64, 3), as Python's 2:8:2. {.start = -2} is -2:
///     flip('C')                   RGB becomes BGR
///     split('H', "PY", {-1, 16})  NPYWC (8, 3, 16, 64, 3)
///     merge("HW", 'P')            NPC (8, 3072, 3), or `copy_required` if no single stride fits
///     broadcast('T', 5)           TNHWC (5, 8, 48, 64, 3), with stride 0
///     add_axis('D', 1)            NDHWC (8, 1, 48, 64, 3), which drop_axis('D') undoes
///
/// For a tensor NCHW[C4] (2, 17, 9, 5), `storage()` is NCHWV (2, 5, 9, 5, 4), and `as_blocked('C', 17)` undoes that.
template <class Self>
class ViewOperations {
 public:
  [[nodiscard]] Self view(const Axes& axes) const { return at({source().view(axes)}); }
  [[nodiscard]] Self rename(const Axes& axes) const { return at({source().rename(axes)}); }
  [[nodiscard]] Self slice(char axis, const Slice& range) const { return at(source().slice(axis, range)); }
  [[nodiscard]] Self flip(char axis) const { return at(source().flip(axis)); }
  [[nodiscard]] Self split(char axis, const Axes& parts, Integers extents) const {
    return at({source().split(axis, parts, extents)});
  }
  [[nodiscard]] Self merge(const Axes& parts, char axis) const { return at({source().merge(parts, axis)}); }
  [[nodiscard]] Self broadcast(char axis, std::int64_t extent) const { return at({source().broadcast(axis, extent)}); }
  [[nodiscard]] Self add_axis(char axis, int position = 0) const { return at({source().add_axis(axis, position)}); }
  [[nodiscard]] Self drop_axis(char axis) const { return at({source().drop_axis(axis)}); }
  [[nodiscard]] Self storage() const { return at({source().storage()}); }
  [[nodiscard]] Self as_blocked(char axis, std::int64_t extent = -1) const {
    return at({source().as_blocked(axis, extent)});
  }

 private:
  friend Self;
  ViewOperations() = default;

  [[nodiscard]] const Layout& source() const { return static_cast<const Self&>(*this).layout(); }
  [[nodiscard]] Self at(const Window& window) const { return static_cast<const Self&>(*this).through(window); }
};

}  // namespace restride::detail
