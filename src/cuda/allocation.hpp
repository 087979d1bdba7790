// What the two kinds of allocation share. A garbage collector may run a deleter at any time and on any thread, so none
// of them blocks, and none makes a call that would invalidate a graph capture.
#pragma once

#include <utility>

#include "cuda/runtime.hpp"
#include "layout/message.hpp"

namespace restride::cuda {

/// A deleter cannot throw, and it fails only when the context is already lost or the process is ending.
template <class Work>
void quietly(const Work& work) noexcept {
  try {
    work();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

/// An owner of nothing, whose deleter does `work`.
template <class Work>
std::shared_ptr<void> on_release(Work work) {
  return {nullptr, [work = std::move(work)](void*) { quietly(work); }};
}

inline void check_allocation(cudaError_t status, std::size_t bytes, Device device) {
  if (status != cudaSuccess) {
    check(status, concat("allocate ", bytes, " bytes of ", device, " memory"));
  }
}

/// Pinned memory, and GPU memory where there is no pool. Freeing it waits for the whole GPU, so that is left to a
/// background thread, or to the next allocation if that thread falls behind.
std::shared_ptr<void> allocate_unordered(std::size_t bytes, Device device);
/// Frees what has been dropped of it.
void free_unordered();

}  // namespace restride::cuda
