#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "restride/stack.hpp"

namespace restride {

/// Where each element of a batch comes from. It is the same for every device.
class StackPlan {
 public:
  /// The indices of the window from `low` to `high` lie in the sample, `stride` elements apart.
  struct Reach {
    std::int64_t low = 0;
    std::int64_t high = 1;
    std::int64_t stride = 0;
  };

  /// If `batched`, the one view is a dataset. Throws for whatever does not fit, and names the sample.
  StackPlan(std::span<const TensorView> samples, bool batched, std::string_view format, const StackOptions& options);

  [[nodiscard]] const Format& format() const noexcept { return format_; }
  /// The batch before any transform, dense in the format without its blocks.
  [[nodiscard]] const Layout& batch() const noexcept { return batch_; }
  [[nodiscard]] char batch_axis() const noexcept { return batch_axis_; }
  /// One sample's window, with its axes slowest first in the batch, and dense in the order in which the first one lies.
  [[nodiscard]] const Layout& window() const noexcept { return window_; }
  [[nodiscard]] DType dtype() const noexcept { return dtype_; }
  [[nodiscard]] std::uint64_t fill() const noexcept { return fill_; }

  [[nodiscard]] std::int64_t count() const noexcept { return std::ssize(firsts_); }
  /// The element at the `low` indices of a sample's window. Null if all of it lies outside.
  [[nodiscard]] const std::byte* first(std::int64_t sample) const { return firsts_[sample]; }
  /// Along each axis of the window.
  [[nodiscard]] std::span<const Reach> reaches(std::int64_t sample) const {
    return std::span(reaches_).subspan(sample * window_.rank(), window_.rank());
  }

 private:
  Format format_;
  Layout batch_;
  char batch_axis_ = 'N';
  Layout window_;
  DType dtype_;
  std::uint64_t fill_;
  std::vector<const std::byte*> firsts_;
  std::vector<Reach> reaches_;
};

}  // namespace restride
