#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "restride/export.hpp"

struct CUstream_st;  // NOLINT(readability-identifier-naming): what CUDA's cudaStream_t points to.

namespace restride {

enum class DeviceKind {
  cpu,
  cuda,
  pinned,  ///< Page-locked host memory: the CPU works on it, and uploads from it are asynchronous.
};

/// Where memory lives. A call leaves the thread's current GPU as it found it, and makes no CUDA context on a GPU that
/// it does not use.
struct RESTRIDE_API Device {
  DeviceKind kind = DeviceKind::cpu;
  int index = 0;

  [[nodiscard]] static constexpr Device cpu() noexcept { return {}; }
  [[nodiscard]] static constexpr Device cuda(int index = 0) noexcept { return {DeviceKind::cuda, index}; }
  [[nodiscard]] static constexpr Device pinned() noexcept { return {DeviceKind::pinned, 0}; }
  /// Parses `cpu`, `pinned`, `cuda` or `cuda:1`.
  [[nodiscard]] static Device parse(std::string_view name);

  [[nodiscard]] constexpr bool is_host() const noexcept { return kind != DeviceKind::cuda; }
  [[nodiscard]] std::string to_string() const;

  friend bool operator==(const Device&, const Device&) = default;
};

/// A CUDA stream that somebody else owns. The default is CUDA's legacy default stream.
class Stream {
 public:
  constexpr Stream() noexcept = default;
  constexpr Stream(CUstream_st* handle) noexcept : handle_(handle) {}
  Stream(int) = delete;
  Stream(std::nullptr_t) = delete;

  [[nodiscard]] constexpr CUstream_st* handle() const noexcept { return handle_; }

  friend bool operator==(const Stream&, const Stream&) = default;

 private:
  CUstream_st* handle_ = nullptr;
};

/// Blocks until the work queued on `stream` has finished. Like the calls below, it does nothing for a host device.
RESTRIDE_API void synchronize(Device device, Stream stream = {});

/// Makes work queued later on `consumer` wait for the work queued so far on `producer`. Does not block.
RESTRIDE_API void order_streams(Device device, Stream producer, Stream consumer);

/// Waits for the whole GPU, and gives back to the system all that restride's pool holds unused. Without this call the
/// pool keeps up to an eighth of the GPU's memory.
RESTRIDE_API void trim_memory(Device device);

/// Holds `owner` until the work queued so far on `stream` has finished, then drops it on a background thread. Does not
/// block. Does nothing while `stream` is being captured: a graph's memory must outlive the graph.
RESTRIDE_API void keep_alive(std::shared_ptr<void> owner, Device device, Stream stream);

}  // namespace restride
