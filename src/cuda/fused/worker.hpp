#pragma once

#include "cuda/thread.hpp"

namespace restride::cuda {

/// A thread and its ways to memory. The fused kernels take this type as a template parameter, so that a test can put
/// one in its place that checks each access. Shared memory is addressed by offset.
struct Worker {
  std::uint32_t index;
  std::byte* shared;

  template <class T>
  [[nodiscard]] RESTRIDE_KERNEL_CODE T load(const std::byte* address) const {
    if constexpr (std::is_integral_v<T>) {
      return load_global<T>(address);
    } else {
      const auto bits = load_global<Word<sizeof(T)>>(address);
      T value;
      memcpy(&value, &bits, sizeof value);
      return value;
    }
  }
  template <class T>
  RESTRIDE_KERNEL_CODE void store(std::byte* address, const T& value) const {
    store_global(address, value);
  }
  template <class T>
  [[nodiscard]] RESTRIDE_KERNEL_CODE T get(std::int32_t at) const {
    return load_shared<T>(shared + at);
  }
  /// The same for memory that need not have been written.
  template <class T>
  [[nodiscard]] RESTRIDE_KERNEL_CODE T peek(std::int32_t at) const {
    return get<T>(at);
  }
  template <class T>
  RESTRIDE_KERNEL_CODE void put(std::int32_t at, const T& value) const {
    store_shared(shared + at, value);
  }
  /// Starts to copy 16 bytes to shared memory. They are there once this thread has called `await`.
  RESTRIDE_KERNEL_CODE void prefetch(std::int32_t at, const std::byte* address) const {
    fetch<16>(shared + at, address);
  }
  /// Says that the byte will be loaded soon.
  RESTRIDE_KERNEL_CODE static void announce([[maybe_unused]] const std::byte* address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
  }
  RESTRIDE_KERNEL_CODE static void await() { await_fetches(); }
};

}  // namespace restride::cuda
