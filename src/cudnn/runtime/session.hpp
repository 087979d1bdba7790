#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "cuda/layers/work.hpp"
#include "cudnn/runtime/handle.hpp"
#include "cudnn/runtime/library.hpp"
#include "restride/cudnn/call.hpp"

namespace restride::cudnn {

/// One call's sole use of a handle, on the call's stream and with its GPU current. All that a session gives out stays
/// valid until the next `release`, and its memory until the work queued by then has finished.
class Session {
 public:
  Session(Device device, const CallOptions& options);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  [[nodiscard]] cudnnHandle_t handle() const noexcept { return handle_.get(); }
  [[nodiscard]] Device device() const noexcept { return handle_.device(); }
  [[nodiscard]] const Context& context() const noexcept { return context_; }
  [[nodiscard]] bool measures() const noexcept { return measures_; }

  /// Uninitialised memory, aligned for cuDNN. Null for 0 bytes.
  [[nodiscard]] void* workspace(std::size_t bytes);
  /// The same, for a dense layout.
  [[nodiscard]] TensorView temporary(const Layout& layout, DType dtype);
  /// Keeps a tensor's memory alive.
  void hold(const Tensor& tensor) {
    if (tensor.owner() != nullptr) {
      memory_.push_back(tensor.owner());
    }
  }
  /// Lets go of everything, behind the work queued so far.
  void release();

  /// Queues one of restride's own layers.
  template <class Work>
  void queue(const Work& work) {
    cuda::queue(work, [this](std::size_t bytes) { return workspace(bytes); }, context_.stream);
  }
  /// Queues the zeroing of a dense view.
  void clear(const TensorView& view) const {
    cuda::clear(view.mutable_data(), view.bytes(), device(), context_.stream);
  }

  /// The handle's object for `key`, or null.
  template <class Object>
  [[nodiscard]] Object* find(const Key& key) {
    return static_cast<Object*>(objects_.emplace_back(cache().find(key)).get());
  }
  template <class Object>
  Object* remember(const Key& key, const std::shared_ptr<Object>& object) {
    cache().insert(key, objects_.emplace_back(object));
    return object.get();
  }
  /// The handle's object for `key`. If there is none, `make` returns a shared pointer to a new one.
  template <class Make>
  [[nodiscard]] auto* cached(const Key& key, const Make& make) {
    auto* found = find<typename decltype(make())::element_type>(key);
    return found != nullptr ? found : remember(key, make());
  }

  /// Seconds per run of `work`, which is run several times. Synchronises the stream.
  [[nodiscard]] double time(const std::function<void()>& work);

  /// Whether results are being thrown away, so that an operation may time its own alternatives.
  bool is_trial = false;

 private:
  [[nodiscard]] Cache& cache() const noexcept { return handle_.state_->cache; }
  void release_memory_from(std::size_t first);

  Handle handle_;
  std::unique_lock<std::mutex> lock_;
  cuda::DeviceScope current_;
  const Context& context_;
  bool measures_;
  cudaStream_t borrowed_stream_ = nullptr;
  std::vector<std::shared_ptr<void>> objects_;
  std::vector<std::shared_ptr<void>> memory_;
};

}  // namespace restride::cudnn
