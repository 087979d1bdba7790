// xtensor's arrays and views. Link restride::xtensor, which exists if CMake finds xtensor. 0.24 and 0.27 are tested.
//
// Prefer a version after 0.24. Under C++20 that one takes some temporaries of dynamic rank to have rank 4, and overruns
// them. `as_xtensor` avoids the fault, but your own `xt::eval`, and assignments to views of an `xarray`, may not. With
// clang 19, 0.24 also needs -fno-relaxed-template-template-args.
#pragma once

// xtensor moved its headers in 0.26.
#if __has_include(<xtensor/containers/xadapt.hpp>)
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/views/xstrided_view.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xstrided_view.hpp>
#endif

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "restride/error.hpp"
#include "restride/tensor.hpp"
#include "restride/view.hpp"

namespace restride {
namespace detail {

/// An xtensor container, adaptor or view that has a pointer and strides. A lazy expression is not, nor is a view such
/// as `xt::keep` or `xt::imag`: assign it to an `xt::xarray` first.
template <class E>
concept StridedExpression =
    xt::is_xexpression<std::remove_cvref_t<E>>::value && xt::has_data_interface<std::remove_cvref_t<E>>::value &&
    xt::has_strides<std::remove_cvref_t<E>>::value;

template <class E>
TensorView view_of_expression(E& expression, const Axes& axes) {
  const std::vector<std::int64_t> extents(expression.shape().begin(), expression.shape().end());
  const std::vector<std::int64_t> strides(expression.strides().begin(), expression.strides().end());
  const Layout layout(axes, extents, strides);
  auto* first = expression.data() + (layout.size() > 0 ? expression.data_offset() : 0);

  // Some views, such as `xt::real`, report a pointer and strides that are not those of their own elements.
  std::vector<std::size_t> index(extents.size());
  const auto lies_at = [&](std::int64_t offset) {
    return static_cast<const void*>(std::addressof(expression.element(index.begin(), index.end()))) == first + offset;
  };
  bool truthful = layout.size() == 0 || lies_at(0);
  for (std::size_t axis = 0; truthful && layout.size() > 0 && axis < index.size(); ++axis) {
    index[axis] = extents[axis] - 1;
    truthful = lies_at((extents[axis] - 1) * strides[axis]);
    index[axis] = 0;
  }
  if (!truthful) {
    throw Error(ErrorCode::unsupported,
                "wrap: the elements of this xtensor expression are not where its strides say, " + layout.to_string() +
                    "; assign it to an xt::xarray first");
  }
  return wrap(first, layout);
}

}  // namespace detail

/// Names the axes of an xtensor array, without copying. The result is read-only if the elements are const.
/// An lvalue is borrowed: it must outlive the result, and not be resized. An rvalue is moved into the result's owner.
template <detail::StridedExpression E>
[[nodiscard]] Tensor wrap(E&& expression, const Axes& axes) {
  if constexpr (std::is_lvalue_reference_v<E>) {
    return {detail::view_of_expression(expression, axes), nullptr};
  } else {
    const auto owner = std::make_shared<std::remove_const_t<E>>(std::forward<E>(expression));
    return {detail::view_of_expression(static_cast<E&>(*owner), axes), owner};
  }
}

/// Presents a host tensor as an xtensor view with the same subscripts, which shares the tensor's owner. Assigning to it
/// writes through, and never resizes. Throws if the memory is on a GPU, the element type differs, the pointer is
/// misaligned for `T`, or `T` is not const and the tensor is read-only.
template <class T>
[[nodiscard]] auto as_xtensor(const Tensor& tensor) {
  if (!tensor.device().is_host()) {
    throw Error(ErrorCode::mismatch, "as_xtensor: " + tensor.to_string() + " is not in host memory; move it with `to`");
  }
  detail::check_element_access(tensor, dtype_of<T>(), alignof(T), !std::is_const_v<T>);
  const Layout& layout = tensor.layout();
  // Not xt::svector: under C++20, xtensor 0.24 takes its capacity of 4 for the rank of an assignment's temporary.
  std::vector<std::size_t> shape(layout.rank());
  std::vector<std::ptrdiff_t> strides(layout.rank());
  for (int axis = 0; axis < layout.rank(); ++axis) {
    shape[axis] = layout.extents()[axis];
    // xtensor's broadcasting relies on an axis of extent 1 having stride 0.
    strides[axis] = shape[axis] == 1 ? 0 : layout.strides()[axis];
  }
  // A view of a flat adaptor, because assigning to a strided adaptor would replace its strides.
  const auto span = static_cast<std::size_t>(layout.size() > 0 ? layout.max_offset() - layout.min_offset() + 1 : 0);
  T* lowest = static_cast<T*>(const_cast<void*>(tensor.data())) + layout.min_offset();
  using Buffer = xt::xbuffer_adaptor<T*, xt::smart_ownership, std::shared_ptr<void>>;
  xt::xarray_adaptor<Buffer> flat(Buffer(lowest, span, tensor.owner()), {span});
  return xt::strided_view(std::move(flat), std::move(shape), std::move(strides),
                          static_cast<std::size_t>(-layout.min_offset()), xt::layout_type::dynamic);
}

/// The same for memory that the caller keeps alive.
template <class T>
[[nodiscard]] auto as_xtensor(const TensorView& view) {
  return as_xtensor<T>(Tensor(view, nullptr));
}

}  // namespace restride
