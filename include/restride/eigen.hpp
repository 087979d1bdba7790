// Eigen's matrices, arrays, maps, blocks and tensors. Nothing here owns memory: the source must outlive the result.
// Add Eigen to your own build. Version 3.4 is tested.
#pragma once

#include <unsupported/Eigen/CXX11/Tensor>

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "restride/error.hpp"
#include "restride/view.hpp"

namespace restride {
namespace detail {

template <class E>
concept EigenMatrix = std::is_base_of_v<Eigen::DenseBase<E>, E> && (E::Flags & Eigen::DirectAccessBit) != 0;

template <class E>
concept EigenTensor = requires(E tensor) {
  E::NumIndices;
  E::Layout;
  tensor.dimension(0);
  tensor.data();
};

template <class T>
TensorView wrap_eigen(T* data, const Layout& layout, Device device) {
  if constexpr (std::is_same_v<std::remove_const_t<T>, Eigen::half>) {
    return {data, DType("float16"), layout, device};
  } else if constexpr (std::is_same_v<std::remove_const_t<T>, Eigen::bfloat16>) {
    return {data, DType("bfloat16"), layout, device};
  } else {
    return wrap(data, layout, device);
  }
}

template <class T>
T* eigen_elements(const TensorView& view, int rank) {
  const DType dtype = wrap_eigen(static_cast<T*>(nullptr), Layout(Format("E"), {0}), {}).dtype();
  check_element_access(view, dtype, alignof(T), !std::is_const_v<T>);
  if (view.layout().rank() != rank) {
    throw Error(ErrorCode::mismatch, view.to_string() + " does not have Eigen's " + std::to_string(rank) + " axes");
  }
  return static_cast<T*>(const_cast<void*>(view.data()));
}

}  // namespace detail

/// Names the rows and columns of a `Matrix`, `Array`, `Map`, `Ref` or block, or the one axis of a vector, without
/// copying. It is read-only if Eigen's elements are.
template <class E>
  requires detail::EigenMatrix<std::remove_cvref_t<E>> &&
           (std::is_lvalue_reference_v<E> || !std::is_base_of_v<Eigen::PlainObjectBase<E>, E>)
[[nodiscard]] TensorView wrap(E&& matrix, const Axes& axes, Device device = {}) {
  if (axes.rank() == 1 && std::remove_cvref_t<E>::IsVectorAtCompileTime) {
    const std::int64_t stride = matrix.rows() == 1 ? matrix.colStride() : matrix.rowStride();
    return detail::wrap_eigen(matrix.data(), Layout(axes, {matrix.size()}, {stride}), device);
  }
  const Layout layout(axes, {matrix.rows(), matrix.cols()}, {matrix.rowStride(), matrix.colStride()});
  return detail::wrap_eigen(matrix.data(), layout, device);
}

/// The same for the subscripts of a `Tensor`, `TensorFixedSize` or `TensorMap`, in either storage order.
template <detail::EigenTensor E>
[[nodiscard]] TensorView wrap(E& tensor, const Axes& axes, Device device = {}) {
  std::vector<std::int64_t> extents;
  for (int axis = 0; axis < E::NumIndices; ++axis) {
    extents.push_back(tensor.dimension(axis));
  }
  const bool row_major = static_cast<int>(E::Layout) == static_cast<int>(Eigen::RowMajor);
  return detail::wrap_eigen(tensor.data(), Layout(Format(axes, Order(row_major ? axes : axes.reversed())), extents),
                            device);
}

/// Presents a tensor of two axes as a matrix. `T` must be const if it is read-only. Eigen takes no negative strides.
template <class T>
[[nodiscard]] auto as_eigen_matrix(const TensorView& view) {
  using Plain = Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Eigen::Dynamic>;
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  T* const data = detail::eigen_elements<T>(view, 2);
  const Layout& layout = view.layout();
  if (layout.min_offset() < 0) {
    throw Error(ErrorCode::mismatch, "as_eigen_matrix: " + view.to_string() + " is flipped; convert it with `to`");
  }
  const auto stride = [&](int axis) { return layout.extents()[axis] > 1 ? layout.strides()[axis] : 1; };
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>, Eigen::Unaligned, Strides>(
      data, layout.extents()[0], layout.extents()[1], Strides(stride(1), stride(0)));
}

/// Presents a tensor as a `TensorMap` with the same subscripts. Throws unless it is dense in that storage order.
template <class T, int Rank, int Options = Eigen::ColMajor>
[[nodiscard]] auto as_eigen_tensor(const TensorView& view) {
  using Plain = Eigen::Tensor<std::remove_const_t<T>, Rank, Options>;
  T* const data = detail::eigen_elements<T>(view, Rank);
  const Layout& layout = view.layout();
  const Format format(layout.axes(), Order(Options == Eigen::RowMajor ? layout.axes() : layout.axes().reversed()));
  if (!layout.is_dense(format.order())) {
    throw Error(ErrorCode::mismatch,
                "as_eigen_tensor: " + view.to_string() + " is not dense in " + format.to_string() + "; use `to`");
  }
  Eigen::DSizes<Eigen::Index, Rank> extents;
  for (int axis = 0; axis < Rank; ++axis) {
    extents[axis] = layout.extents()[axis];
  }
  return Eigen::TensorMap<std::conditional_t<std::is_const_v<T>, const Plain, Plain>>(data, extents);
}

}  // namespace restride
