#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "restride/tensor_view.hpp"

namespace restride {

/// Up to 8 axis letters as a template argument, first letter in the lowest byte. It is an enum because nvcc rejects a
/// class type as a template argument of a kernel's parameter.
enum class StaticAxes : std::uint64_t {};

namespace detail {

RESTRIDE_HOST_DEVICE constexpr char letter_at(StaticAxes axes, int position) {
  return position < 8 ? static_cast<char>(static_cast<std::uint64_t>(axes) >> (8 * position)) : '\0';
}

/// The position of `letter`, or the rank if it is not there.
RESTRIDE_HOST_DEVICE constexpr int find_letter(StaticAxes axes, char letter) {
  int position = 0;
  while (letter_at(axes, position) != '\0' && letter_at(axes, position) != capital(letter)) {
    ++position;
  }
  return position;
}

RESTRIDE_HOST_DEVICE constexpr int rank_of(StaticAxes axes) { return find_letter(axes, '\0'); }

RESTRIDE_HOST_DEVICE constexpr bool same_letters(StaticAxes a, StaticAxes b) {
  for (int i = 0; i < rank_of(a); ++i) {
    if (find_letter(b, letter_at(a, i)) == rank_of(b)) {
      return false;
    }
  }
  return rank_of(a) == rank_of(b);
}

/// Not constexpr, so reaching it stops the compilation, with its name in the message.
void axes_must_be_at_most_8_distinct_letters();

/// Throws unless the elements of `view` can be accessed as a type with this description.
RESTRIDE_API void check_element_access(const TensorView& view, DType dtype, std::size_t alignment, bool writes);

}  // namespace detail

inline namespace literals {

consteval StaticAxes operator""_axes(const char* letters, std::size_t count) {
  std::uint64_t packed = 0;
  for (int i = 0; i < static_cast<int>(count); ++i) {
    const char letter = detail::capital(letters[i]);
    if (i >= 8 || letter < 'A' || letter > 'Z' || detail::find_letter(StaticAxes{packed}, letter) < i) {
      detail::axes_must_be_at_most_8_distinct_letters();
    }
    packed |= static_cast<std::uint64_t>(letter) << (8 * i);
  }
  return StaticAxes{packed};
}

}  // namespace literals

/// A typed view whose axes are known at compile time. It owns nothing and is trivially copyable, so it can be passed to
/// a kernel by value. Index it only where its memory lives; indices are not checked. Compile kernels that use it with
/// `nvcc -std=c++20`.
template <class T, StaticAxes Letters>
class View {
 public:
  static constexpr int rank = detail::rank_of(Letters);

  /// Looks at `source` in this view's axis order. Throws if the letters or the element type differ, the pointer is
  /// misaligned for `T`, or `T` is not const and `source` is read-only. A `T` that is opaque to `dtype_of`, such as
  /// `__half`, fits any element of its size.
  explicit View(const TensorView& source) : data_(static_cast<T*>(const_cast<void*>(source.data()))) {
    detail::check_element_access(source, dtype_of<T>(), alignof(T), !std::is_const_v<T>);
    std::string letters;
    for (int i = 0; i < rank; ++i) {
      letters += detail::letter_at(Letters, i);
    }
    const Layout layout = source.layout().view(letters);
    for (int i = 0; i < rank; ++i) {
      extents_[i] = layout.extents()[i];
      strides_[i] = layout.strides()[i];
    }
  }

  template <std::integral... Index>
    requires(sizeof...(Index) == rank)
  RESTRIDE_HOST_DEVICE T& operator()(Index... index) const noexcept {
    std::int64_t offset = 0;
    [[maybe_unused]] int axis = 0;
    ((offset += static_cast<std::int64_t>(index) * strides_[axis++]), ...);
    return data_[offset];
  }

  template <char Axis>
    requires(detail::find_letter(Letters, Axis) < rank)
  [[nodiscard]] RESTRIDE_HOST_DEVICE std::int64_t extent() const noexcept {
    constexpr int position = detail::find_letter(Letters, Axis);
    return extents_[position];
  }

  template <char Axis>
    requires(detail::find_letter(Letters, Axis) < rank)
  [[nodiscard]] RESTRIDE_HOST_DEVICE std::int64_t stride() const noexcept {
    constexpr int position = detail::find_letter(Letters, Axis);
    return strides_[position];
  }

  [[nodiscard]] RESTRIDE_HOST_DEVICE T* data() const noexcept { return data_; }

  /// The same elements with the subscripts in another order.
  template <StaticAxes Other>
    requires(detail::same_letters(Letters, Other))
  [[nodiscard]] RESTRIDE_HOST_DEVICE View<T, Other> view() const noexcept {
    View<T, Other> result;
    result.data_ = data_;
    for (int i = 0; i < rank; ++i) {
      const int from = detail::find_letter(Letters, detail::letter_at(Other, i));
      result.extents_[i] = extents_[from];
      result.strides_[i] = strides_[from];
    }
    return result;
  }

 private:
  template <class, StaticAxes>
  friend class View;
  View() = default;

  // Plain arrays, because std::array's members cannot be called in a kernel.
  T* data_ = nullptr;
  std::int64_t extents_[rank > 0 ? rank : 1]{};
  std::int64_t strides_[rank > 0 ? rank : 1]{};
};

}  // namespace restride
