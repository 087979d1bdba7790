#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>
#include <string_view>

#include "cuda/backend.hpp"

namespace restride::cuda {

/// What went wrong, with the way out where one is known.
std::string describe(cudaError_t status);

/// Throws for any status but success. `action` completes "cannot ...".
void check(cudaError_t status, std::string_view action);

/// Lets this thread make calls that would otherwise invalidate a graph capture that is under way on any thread.
class CaptureExemption {
 public:
  CaptureExemption() noexcept { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~CaptureExemption() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  CaptureExemption(const CaptureExemption&) = delete;
  CaptureExemption& operator=(const CaptureExemption&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// The legacy stream is `barred` while any blocking stream is being captured.
enum class Capture { none, active, barred };
Capture capture_of(Stream stream) noexcept;

/// Whether the kernels that the current GPU runs, of which this is one, have the instruction that waits for the last.
bool can_follow(const void* kernel);

/// Drops `owner` soon on a background thread, where its deleter may block.
void drop_in_background(std::shared_ptr<void> owner);
/// Drops, on this thread, what `keep_alive` holds for work that has finished.
void drop_finished();

struct EventDeleter {
  void operator()(cudaEvent_t event) const noexcept { cudaEventDestroy(event); }
};
using Event = std::unique_ptr<CUevent_st, EventDeleter>;

/// An event on the current GPU, without timing.
Event make_event();

}  // namespace restride::cuda
