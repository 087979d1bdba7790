#pragma once

#include <dlpack/dlpack.h>

#include "restride/tensor.hpp"

/// 1 with a DLPack 1.x header. With an older one there are only legacy tensors.
#ifdef DLPACK_MAJOR_VERSION
#define RESTRIDE_DLPACK_VERSIONED 1
#else
#define RESTRIDE_DLPACK_VERSIONED 0
#endif

// Link restride::dlpack. Nothing here copies elements or synchronises: DLPack's structs carry no stream, so order the
// producer's and the consumer's with `order_streams`.
namespace restride {

/// Names the axes of a borrowed tensor. Managed memory counts as the GPU's. Throws `unsupported` for an element type or
/// a device that restride lacks.
[[nodiscard]] TensorView wrap(const DLTensor& tensor, const Axes& axes);

/// Takes over `tensor`, even if it throws. The deleter runs once, on any thread, when the last view is gone and the GPU
/// work that `Tensor`'s verbs queued on it has finished. The result is writable: a legacy tensor cannot say otherwise.
[[nodiscard]] Tensor from_dlpack(DLManagedTensor* tensor, const Axes& axes);

struct DlpackOptions {
  /// Lists the axes as `layout().memory_order()` does, so that any dense tensor arrives row-major. This is for
  /// consumers that ignore strides, such as DLPack.jl, so a tensor with gaps, flips or repeats is refused with
  /// `copy_required`.
  bool memory_order = false;
};

/// Shares the memory and its owner. The consumer calls the deleter once, after its own work on the memory has finished.
/// Throws `read_only` for a read-only tensor, which a legacy one cannot express, and `unsupported` for opaque elements.
/// A blocked tensor arrives as its `storage()`, with one more axis.
[[nodiscard]] DLManagedTensor* to_legacy_dlpack(const Tensor& tensor, const DlpackOptions& options = {});

#if RESTRIDE_DLPACK_VERSIONED
/// As for a legacy tensor, but honours the read-only flag, and throws `unsupported` for another major version.
[[nodiscard]] Tensor from_dlpack(DLManagedTensorVersioned* tensor, const Axes& axes);

/// As `to_legacy_dlpack`, but a read-only tensor is flagged so.
[[nodiscard]] DLManagedTensorVersioned* to_dlpack(const Tensor& tensor, const DlpackOptions& options = {});
#endif

}  // namespace restride
