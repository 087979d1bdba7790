#pragma once

#include <cstdint>
#include <optional>

#include "interpreter.hpp"
#include "restride/dlpack.hpp"

#if RESTRIDE_DLPACK_VERSIONED && DLPACK_MINOR_VERSION >= 3
#define RESTRIDE_DLPACK_EXCHANGE 1
#else
#define RESTRIDE_DLPACK_EXCHANGE 0
#endif

// Everything here needs the GIL.
namespace restride::python {

/// A stream, with the Python object that keeps it from being destroyed, if there is one.
struct HeldStream {
  Stream stream{};
  nb::object object{};
  /// Whether it was given as a mere number. It may then be gone by the time that a tensor is dropped.
  bool bare = false;
};

/// The library that an array came from, as far as restride has to tell them apart.
struct Library {
  enum class Kind { other, torch, cupy, jax };

  Kind kind = Kind::other;
#if RESTRIDE_DLPACK_EXCHANGE
  const DLPackExchangeAPI* exchange = nullptr;
#endif

  [[nodiscard]] static Library of(nb::handle type);
  /// The stream on which this thread's next call into the library would run. Empty if it has no such notion.
  [[nodiscard]] std::optional<HeldStream> current_stream(Device gpu) const;
};

/// Whether PyTorch is imported and has started CUDA in this very process.
[[nodiscard]] bool torch_uses_cuda();

/// The GPU that PyTorch or CUDA has current on this thread. Starts neither.
[[nodiscard]] Device current_gpu();

/// `order_streams`, except that a graph cannot wait for work outside it. Whoever replays it must see to that.
void follow(Device gpu, Stream producer, Stream consumer);
/// The same after a call, which does not draw the consumer into a capture either.
void rejoin(Device gpu, Stream producer, Stream consumer);

/// From a `stream=` argument: a handle, or a stream of PyTorch, CuPy or any library with `__cuda_stream__`.
[[nodiscard]] HeldStream parse_stream(nb::handle stream);

/// The number that stands for `stream` in DLPack and in the CUDA array interface.
[[nodiscard]] std::uintptr_t stream_number(Stream stream);

/// A consumer names its stream by a bare handle, and may destroy it later. Returns it if it is sure to stay alive.
[[nodiscard]] std::optional<HeldStream> hold_consumer_stream(Stream stream, Device gpu);

}  // namespace restride::python
