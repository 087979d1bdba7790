#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "restride/tensor_view.hpp"

namespace restride {

/// A view plus a shared owner, which may be foreign. Copies of a tensor, and views made from it, share both.
///
/// Dropping a tensor never blocks, and never disturbs a stream's capture. While a stream is being captured, queued work
/// holds no owner: a CUDA graph's memory must outlive the graph.
class RESTRIDE_API Tensor : public detail::ViewOperations<Tensor> {
 public:
  /// `owner` keeps the memory of `view` alive. It may be empty, and it may be released on any thread. That thread is
  /// not joined at exit, so a deleter must not use objects that the program destroys then.
  Tensor(const TensorView& view, std::shared_ptr<void> owner) noexcept : view_(view), owner_(std::move(owner)) {}

  /// Uninitialised memory from the context's allocator, dense in `format`. Does not synchronise.
  [[nodiscard]] static Tensor empty(const Format& format, Integers extents, DType dtype, Device device = {},
                                    const Context& context = {});

  operator const TensorView&() const noexcept { return view_; }
  [[nodiscard]] const std::shared_ptr<void>& owner() const noexcept { return owner_; }

  // Each of these is as in `TensorView`.
  [[nodiscard]] const void* data() const noexcept { return view_.data(); }
  [[nodiscard]] void* mutable_data() const { return view_.mutable_data(); }
  [[nodiscard]] DType dtype() const noexcept { return view_.dtype(); }
  [[nodiscard]] Device device() const noexcept { return view_.device(); }
  [[nodiscard]] const Layout& layout() const noexcept { return view_.layout(); }
  [[nodiscard]] bool writable() const noexcept { return view_.writable(); }
  [[nodiscard]] std::int64_t bytes() const noexcept { return view_.bytes(); }
  [[nodiscard]] Tensor as_read_only() const noexcept { return {view_.as_read_only(), owner_}; }
  [[nodiscard]] Tensor through(const Window& window) const { return {view_.through(window), owner_}; }
  [[nodiscard]] std::string to_string() const { return view_.to_string(); }

  // As in `TensorView`, but a result that is this memory shares its owner, and the owners of the tensors involved are
  // held until the GPU work has finished, so they may be dropped right after the call.
  [[nodiscard]] Tensor to(const Format& format, const ToOptions& options = {}) const;
  [[nodiscard]] Tensor to(std::string_view format, const ToOptions& options = {}) const;
  void copy_to(const Tensor& destination, const Context& context = {}, const Transform& transform = {}) const;
  void copy_to(const TensorView& destination, const Context& context = {}, const Transform& transform = {}) const;

 private:
  TensorView view_;
  std::shared_ptr<void> owner_;
};

}  // namespace restride
