#pragma once

// A kernel here is a plain struct that compiles for the host too, so that tests can run it without a GPU:
//
//   blocks, shared_bytes     the launch's size; a block has `block_threads` threads
//   locate(block)            what all threads of a block share
//   step<P>(place, thread)   phase P of `phases`; a barrier stands between phases
//   least_blocks, follows    optional, and described in launch.cuh

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "restride/export.hpp"

#ifdef __CUDACC__
#include <cuda_pipeline_primitives.h>
#define RESTRIDE_KERNEL_CODE RESTRIDE_HOST_DEVICE __forceinline__
#else
#define RESTRIDE_KERNEL_CODE inline
#endif

#ifdef __CUDA_ARCH__
#define RESTRIDE_UNROLL _Pragma("unroll")
#define RESTRIDE_UNROLL_4 _Pragma("unroll 4")
#define RESTRIDE_NO_UNROLL _Pragma("unroll 1")
#else
#define RESTRIDE_UNROLL
#define RESTRIDE_UNROLL_4
#define RESTRIDE_NO_UNROLL
#endif

namespace restride::cuda {

inline constexpr std::uint32_t block_threads = 256;

struct Thread {
  std::uint32_t index;
  std::byte* shared;
};

/// Calls `use` with the one of `Choices` that equals `value`, as a compile-time constant.
template <int... Choices, class Use>
void with_constant(std::int64_t value, const Use& use) {
  ((value == Choices ? use(std::integral_constant<int, Choices>{}) : void()), ...);
}

template <int Bytes>
struct alignas(Bytes) Vector {
  std::uint32_t word[Bytes / 4];
};

/// What one access of `Bytes` bytes moves.
template <int Bytes>
using Word = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t, std::conditional_t<Bytes == 4, std::uint32_t, Vector<Bytes>>>>;

/// On the host, a misaligned access is as fatal as it is on a GPU.
template <class T>
void require_alignment(const std::byte* address) {
  if (reinterpret_cast<std::uintptr_t>(address) % alignof(T) != 0) {
    std::abort();
  }
}

template <class T>
RESTRIDE_KERNEL_CODE T load_shared(const std::byte* address) {
#ifdef __CUDA_ARCH__
  return *reinterpret_cast<const T*>(address);
#else
  require_alignment<T>(address);
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
#endif
}

template <class T>
RESTRIDE_KERNEL_CODE void store_shared(std::byte* address, const T& value) {
#ifdef __CUDA_ARCH__
  *reinterpret_cast<T*>(address) = value;
#else
  require_alignment<T>(address);
  std::memcpy(address, &value, sizeof(T));
#endif
}

template <class T>
RESTRIDE_KERNEL_CODE T load_global(const std::byte* address) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_integral_v<T>) {
    return __ldg(reinterpret_cast<const T*>(address));
  } else if constexpr (sizeof(T) == 16) {
    const uint4 value = __ldg(reinterpret_cast<const uint4*>(address));
    return {value.x, value.y, value.z, value.w};
  } else {
    const uint2 value = __ldg(reinterpret_cast<const uint2*>(address));
    return {value.x, value.y};
  }
#else
  return load_shared<T>(address);
#endif
}

template <class T>
RESTRIDE_KERNEL_CODE void store_global(std::byte* address, const T& value) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(address));
  if constexpr (sizeof(T) == 16) {
    *reinterpret_cast<uint4*>(address) = {value.word[0], value.word[1], value.word[2], value.word[3]};
    return;
  }
#endif
  store_shared(address, value);
}

/// Starts a copy from global to shared memory, which has finished once the thread has called `await_fetches`.
template <int Bytes>
RESTRIDE_KERNEL_CODE void fetch(std::byte* shared, const std::byte* global) {
#ifdef __CUDA_ARCH__
  __pipeline_memcpy_async(shared, global, Bytes);
#else
  store_shared(shared, load_global<Word<Bytes>>(global));
#endif
}

RESTRIDE_KERNEL_CODE void await_fetches() {
#ifdef __CUDA_ARCH__
  __pipeline_commit();
  __pipeline_wait_prior(0);
#endif
}

/// Byte i of the result is the byte of `high:low` that hex digit i of `selector` names.
RESTRIDE_KERNEL_CODE std::uint32_t select_bytes(std::uint32_t low, std::uint32_t high, std::uint32_t selector) {
#ifdef __CUDA_ARCH__
  return __byte_perm(low, high, selector);
#else
  const std::uint64_t both = (std::uint64_t{high} << 32) | low;
  std::uint32_t result = 0;
  for (int i = 0; i < 4; ++i) {
    result |= static_cast<std::uint32_t>((both >> (8 * ((selector >> (4 * i)) & 7))) & 0xff) << (8 * i);
  }
  return result;
#endif
}

/// Word `word` of a rearrangement of the `Size`-byte elements in `in`, whose element i is element `from(i)` of `in`.
/// In unrolled loops the indices are constants, so this is at most three byte permutes on registers.
template <int Size, class From>
RESTRIDE_KERNEL_CODE std::uint32_t gather_word(const Vector<16>* in, int word, From from) {
  const auto holding = [&](int byte) { return in[byte / 16].word[byte / 4 % 4]; };
  const auto byte_at = [&](int offset) { return from((4 * word + offset) / Size) * Size + (4 * word + offset) % Size; };
  const auto join = [&](int a, int b, int width) {
    const int selector = width == 1 ? a % 4 + 0x10 * (4 + b % 4) : 0x10 + 0x11 * (a % 4) + 0x5400 + 0x1100 * (b % 4);
    return select_bytes(holding(a), holding(b), selector);
  };
  if constexpr (Size >= 4) {
    return holding(byte_at(0));
  } else if constexpr (Size == 2) {
    return join(byte_at(0), byte_at(2), 2);
  } else {
    return select_bytes(join(byte_at(0), byte_at(1), 1), join(byte_at(2), byte_at(3), 1), 0x5410);
  }
}

}  // namespace restride::cuda
