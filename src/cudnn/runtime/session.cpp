#include "cudnn/runtime/session.hpp"

#include <algorithm>
#include <chrono>

#include "layout/message.hpp"
#include "memory.hpp"

namespace restride::cudnn {
namespace {

Handle handle_for(Device device, const CallOptions& options) {
  if (options.handle && options.handle->device() != device) {
    fail(ErrorCode::mismatch, "the handle belongs to ", options.handle->device(), ", but the operands are on ", device);
  }
  return options.handle ? *options.handle : thread_handle(device);
}

}  // namespace

Session::Session(Device device, const CallOptions& options)
    : handle_(handle_for(device, options)),
      lock_(handle_.state_->mutex),
      current_(device),
      context_(options.context),
      measures_(options.measure) {
  if (handle_.state_->borrowed) {
    RESTRIDE_CUDNN_CALL(cudnnGetStream, handle(), &borrowed_stream_);
  }
  RESTRIDE_CUDNN_CALL(cudnnSetStream, handle(), context_.stream.handle());
}

Session::~Session() {
  try {
    if (handle_.state_->borrowed) {
      RESTRIDE_CUDNN_FUNCTION(cudnnSetStream)(handle(), borrowed_stream_);
    }
    release();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): only a call that is failing already leaves anything held.
  }
}

void* Session::workspace(std::size_t bytes) {
  if (bytes == 0) {
    return nullptr;
  }
  const Tensor memory =
      Tensor::empty(Format("B"), {static_cast<std::int64_t>(bytes)}, DType::opaque(1), device(), context_);
  if (!is_aligned(memory.data())) {
    fail(ErrorCode::invalid_argument, "the context's allocator gave memory that is not aligned to ", alignment,
         " bytes");
  }
  hold(memory);
  return memory.mutable_data();
}

TensorView Session::temporary(const Layout& layout, DType dtype) {
  return {workspace(layout.size() * dtype.size()), dtype, layout, device()};
}

void Session::release() {
  release_memory_from(0);
  objects_.clear();
}

void Session::release_memory_from(std::size_t first) {
  for (; memory_.size() > first; memory_.pop_back()) {
    hold_during_work(memory_.back(), device(), context_.stream);
  }
}

double Session::time(const std::function<void()>& work) {
  const std::size_t held = memory_.size();
  const auto seconds_per_run = [&](int runs) {
    synchronize(device(), context_.stream);
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) {
      work();
      release_memory_from(held);
    }
    synchronize(device(), context_.stream);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
  };
  seconds_per_run(1);  // Builds plans, loads kernels and grows the pool.
  // The wall clock counts the host's share too, as the caller's will. A millisecond of work hides the waits.
  const double once = seconds_per_run(1);
  const int runs = static_cast<int>(std::clamp(1e-3 / once, 1.0, 32.0));
  return std::min({once, seconds_per_run(runs), seconds_per_run(runs)});
}

}  // namespace restride::cudnn
