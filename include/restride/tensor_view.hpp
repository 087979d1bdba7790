#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "restride/context.hpp"
#include "restride/dtype.hpp"
#include "restride/transform.hpp"
#include "restride/view_operations.hpp"

namespace restride {

class Tensor;

enum class CopyPolicy {
  if_needed,
  never,  ///< Throw `copy_required`, with the reason, instead of copying.
  always,
};

struct ToOptions {
  CopyPolicy copy = CopyPolicy::if_needed;
  /// Where the result lives. If empty, where the source does.
  std::optional<Device> device{};
  Context context = Context();  // Braces here make GCC 12 warn of `{.transform = ...}`.
  /// Normalising integers needs a `dtype`, since their own type is rarely meant.
  Transform transform{};
};

/// Somebody else's memory, with named axes. It owns nothing, and like a span it is writable even when const.
class RESTRIDE_API TensorView : public detail::ViewOperations<TensorView> {
 public:
  /// `data` points to the element whose indices are all 0, and needs no alignment. Throws if the layout's size in bytes
  /// overflows, or if `data` is null and there are elements.
  TensorView(void* data, DType dtype, const Layout& layout, Device device = {});
  /// A read-only view.
  TensorView(const void* data, DType dtype, const Layout& layout, Device device = {});

  [[nodiscard]] const void* data() const noexcept { return data_; }
  /// Throws `read_only` unless the view is writable.
  [[nodiscard]] void* mutable_data() const;
  [[nodiscard]] DType dtype() const noexcept { return dtype_; }
  [[nodiscard]] Device device() const noexcept { return device_; }
  [[nodiscard]] const Layout& layout() const noexcept { return layout_; }
  [[nodiscard]] bool writable() const noexcept { return writable_; }
  /// The number of elements, with the spare lanes of a blocked layout, times their size.
  [[nodiscard]] std::int64_t bytes() const noexcept { return layout_.stored_size() * dtype_.size(); }

  [[nodiscard]] TensorView as_read_only() const noexcept;
  /// The same memory through a window made from `layout()`.
  [[nodiscard]] TensorView through(const Window& window) const;

  /// These elements, dense in `format`, adding or dropping axes of extent 1 as it needs. If the bytes already fit, the
  /// result is this memory, and owns nothing. Otherwise it owns new memory, filled as by `copy_to`. Keep the result as
  /// a `Tensor`: a `TensorView` or `View` made from the temporary dangles if the call copied.
  [[nodiscard]] Tensor to(const Format& format, const ToOptions& options = {}) const;
  /// Parses `format` with `Format::parse`, so it may be `channels_last`.
  [[nodiscard]] Tensor to(std::string_view format, const ToOptions& options = {}) const;

  /// Copies every element bit for bit, NaN payloads included, matching axes by letter. Both sides may have any strides.
  /// An invalid call throws before anything is written. The element types must agree, unless `transform` names the
  /// destination's or normalises. Where `transform` lengthens an axis, the destination has the new extent. The spare
  /// lanes of a blocked destination are zeroed, and those of a blocked source are never used.
  ///
  /// Within one GPU, and from dense pinned memory to a GPU, the work is queued on the context's stream and the call
  /// does not wait: both buffers must live until it has run. Every other copy has finished on return.
  void copy_to(const TensorView& destination, const Context& context = {}, const Transform& transform = {}) const;
  /// The same, but the queued work holds the destination's owner.
  void copy_to(const Tensor& destination, const Context& context = {}, const Transform& transform = {}) const;

  /// `NCHW@NHWC (2, 3, 4, 5) float32 on cpu`
  [[nodiscard]] std::string to_string() const;

 private:
  void* data_;
  DType dtype_;
  Device device_;
  Layout layout_;
  bool writable_ = true;
};

/// Names the axes of a buffer with any strides. It is read-only if `T` is const.
template <class T>
[[nodiscard]] TensorView wrap(T* data, const Layout& layout, Device device = {}) {
  return {data, dtype_of<T>(), layout, device};
}

/// Names the axes of a buffer that is dense in `format`, such as `NHWC` or `WHCN:F`.
template <class T>
[[nodiscard]] TensorView wrap(T* data, std::string_view format, Integers extents, Device device = {}) {
  return wrap(data, Layout(Format(format), extents), device);
}

/// Whether some byte belongs to both. Strides too tangled to settle quickly count as sharing.
[[nodiscard]] RESTRIDE_API bool shares_memory(const TensorView& a, const TensorView& b);

}  // namespace restride
