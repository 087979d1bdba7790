// Any mdspan with the standard's interface, such as std's, cuda::std's or Kokkos's. This includes none of them.
// It must have strides and the default accessor, and its memory must outlive the result. cuda::std's is tested.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "restride/error.hpp"
#include "restride/view.hpp"

namespace restride {
namespace detail {

/// Its elements lie in plain memory, where its strides say.
template <class S>
concept StridedSpan =
    S::is_always_strided() && std::is_same_v<typename S::data_handle_type, typename S::element_type*> &&
    std::is_same_v<typename S::reference, typename S::element_type&>;

}  // namespace detail

/// Names the axes of an mdspan, without copying. It is read-only if the elements are const.
template <detail::StridedSpan S>
[[nodiscard]] TensorView wrap(const S& span, const Axes& axes, Device device = {}) {
  std::array<std::int64_t, S::rank()> extents{};
  std::array<std::int64_t, S::rank()> strides{};
  if constexpr (S::rank() > 0) {
    for (std::size_t axis = 0; axis < S::rank(); ++axis) {
      extents[axis] = static_cast<std::int64_t>(span.extent(axis));
      strides[axis] = static_cast<std::int64_t>(span.stride(axis));
    }
  }
  return wrap(span.data_handle(), Layout(axes, extents, strides), device);
}

/// Presents a tensor as an mdspan with `layout_stride` and the same subscripts. The tensor must outlive it. Throws if
/// the type, the rank or a static extent differs, or if it is flipped or broadcast, which an mdspan cannot be.
template <detail::StridedSpan S>
[[nodiscard]] S as_mdspan(const TensorView& view) {
  using T = typename S::element_type;
  using Index = typename S::index_type;
  detail::check_element_access(view, dtype_of<T>(), alignof(T), !std::is_const_v<T>);
  const Layout& layout = view.layout();
  bool fits = std::cmp_equal(layout.rank(), S::rank()) && layout.min_offset() == 0 && layout.is_unique() &&
              std::in_range<Index>(layout.max_offset() + 1);
  std::array<Index, S::rank()> extents{};
  std::array<Index, S::rank()> strides{};
  for (std::size_t axis = 0; fits && axis != S::rank(); ++axis) {
    const std::int64_t extent = layout.extents()[axis];
    fits = std::in_range<Index>(extent) &&
           (S::static_extent(axis) == std::dynamic_extent || std::cmp_equal(S::static_extent(axis), extent));
    extents[axis] = static_cast<Index>(extent);
    strides[axis] = static_cast<Index>(extent > 1 && layout.size() > 0 ? layout.strides()[axis] : 1);
  }
  if (!fits) {
    throw Error(ErrorCode::mismatch, "as_mdspan: " + view.to_string() + " does not fit this mdspan's " +
                                         std::to_string(S::rank()) + " extents, or is flipped or overlaps itself");
  }
  return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
    // Each library's constructors take its own kind of array, which that of its mapping's strides names.
    using Strides = decltype(std::declval<typename S::mapping_type>().strides());
    return S(static_cast<T*>(const_cast<void*>(view.data())),
             typename S::mapping_type(typename S::extents_type(extents[Axis]...), Strides{strides[Axis]...}));
  }(std::make_index_sequence<S::rank()>());
}

}  // namespace restride
