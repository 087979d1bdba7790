// Runs the fused kernels' own code on the CPU, and throws at any access that a GPU would fault on or race over.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "cuda/thread.hpp"

namespace restride::testing {

/// The memory that kernels may touch, and what they have done to it.
class CheckedMemory {
 public:
  std::span<const std::byte> readable;
  std::span<std::byte> writable;
  std::int64_t bytes_stored = 0;
  std::int64_t global_accesses = 0;
  std::map<std::string, int> launches;

  void start_block(std::size_t shared_bytes) {
    require(shared_bytes <= 48 << 10, "too much shared memory");
    shared_.assign(shared_bytes, {});
    phase_ = 0;
  }

  void start_thread(std::uint32_t thread) {
    require(!fetching_, "a fetch is not awaited");
    thread_ = static_cast<std::uint8_t>(thread);
  }

  void barrier() {
    start_thread(0);
    ++phase_;
  }

  void load(const std::byte* address, void* value, std::size_t size) {
    check_global(address, size, readable);
    std::memcpy(value, address, size);
  }

  void store(std::byte* address, const void* value, std::size_t size) {
    check_global(address, size, writable);
    std::memcpy(address, value, size);
    bytes_stored += static_cast<std::int64_t>(size);
  }

  /// No phase reads what it writes, so a byte must come from an earlier one.
  void get(std::int32_t at, void* value, std::size_t size, bool is_needed = true) {
    auto* bytes = static_cast<std::byte*>(value);
    for (Cell& cell : cells(at, size)) {
      require(cell.written >= 0 || !is_needed, "a read of shared memory that nothing wrote");
      require(cell.written < phase_, "a read of shared memory with no barrier after its write");
      cell.read = phase_;
      *bytes++ = cell.value;
    }
  }

  void put(std::int32_t at, const void* value, std::size_t size) {
    const auto* bytes = static_cast<const std::byte*>(value);
    for (Cell& cell : cells(at, size)) {
      require(cell.read < phase_, "a write of shared memory with no barrier after its read");
      require(cell.written < phase_, "two writes of shared memory with no barrier between them");
      cell.written = phase_;
      cell.value = *bytes++;
    }
  }

  void set_fetching(bool fetching) { fetching_ = fetching; }

 private:
  struct Cell {
    std::byte value{};
    std::int8_t written = -1;  ///< In which phase.
    std::int8_t read = -1;
  };

  void require(bool condition, const char* otherwise) const {
    if (!condition) {
      throw std::logic_error(otherwise + (", in thread " + std::to_string(thread_)));
    }
  }

  void check_global(const std::byte* address, std::size_t size, std::span<const std::byte> allowed) {
    const auto at = reinterpret_cast<std::uintptr_t>(address);
    const auto begin = reinterpret_cast<std::uintptr_t>(allowed.data());
    require(at % size == 0, "a misaligned access to global memory");
    require(at >= begin && at + size <= begin + allowed.size(), "an access outside the tensor");
    ++global_accesses;
  }

  std::span<Cell> cells(std::int32_t at, std::size_t size) {
    require(at >= 0 && at + size <= shared_.size(), "an access outside shared memory");
    require(at % size == 0, "a misaligned access to shared memory");
    return std::span(shared_).subspan(at, size);
  }

  std::vector<Cell> shared_;
  std::int8_t phase_ = 0;
  std::uint8_t thread_ = 0;
  bool fetching_ = false;
};

/// Takes the place of `cuda::Worker`.
struct CheckedWorker {
  std::uint32_t index;
  CheckedMemory* memory;

  template <class T>
  [[nodiscard]] T load(const std::byte* address) const {
    T value{};
    memory->load(address, &value, sizeof value);
    return value;
  }
  template <class T>
  void store(std::byte* address, const T& value) const {
    memory->store(address, &value, sizeof value);
  }
  template <class T>
  [[nodiscard]] T get(std::int32_t at) const {
    T value{};
    memory->get(at, &value, sizeof value);
    return value;
  }
  template <class T>
  [[nodiscard]] T peek(std::int32_t at) const {
    T value{};
    memory->get(at, &value, sizeof value, false);
    return value;
  }
  template <class T>
  void put(std::int32_t at, const T& value) const {
    memory->put(at, &value, sizeof value);
  }
  void prefetch(std::int32_t at, const std::byte* address) const {
    put(at, load<cuda::Vector<16>>(address));
    memory->set_fetching(true);
  }
  void await() const { memory->set_fetching(false); }
};

struct FusedEmulator {
  CheckedMemory* memory;

  template <class Kernel>
  void operator()(const Kernel& kernel) const {
    static_assert(sizeof(Kernel) <= 4096, "a kernel's parameters take at most 4 KiB");
    static_assert(std::is_trivially_copyable_v<Kernel>);
    if (kernel.blocks == 0) {
      throw std::logic_error("a launch of no blocks");
    }
    ++memory->launches[Kernel::name];
    for (std::uint32_t block = 0; block < kernel.blocks; ++block) {
      memory->start_block(kernel.shared_bytes);
      run<0>(kernel, kernel.locate(block));
    }
  }

  template <int Phase, class Kernel, class Place>
  void run(const Kernel& kernel, const Place& place) const {
    for (std::uint32_t thread = 0; thread < cuda::block_threads; ++thread) {
      memory->start_thread(thread);
      kernel.template step<Phase>(place, CheckedWorker{thread, memory});
    }
    memory->barrier();
    if constexpr (Phase + 1 < Kernel::phases) {
      run<Phase + 1>(kernel, place);
    }
  }
};

}  // namespace restride::testing
