#pragma once

#include <memory>
#include <optional>

#include "streams.hpp"

namespace restride::python {

/// What the views of one array share: the owner of its memory, and where its GPU work stands. Guarded by the GIL.
///
/// Each use on another stream waits for the use before it, so `last` is behind all of restride's work on the memory.
/// One event at the end of its life then protects the owner, and a copy records none.
struct Storage {
  Library library;
  /// The stream that a pool or cache frees the memory on, or that the producer made it ready on.
  HeldStream home;
  HeldStream last;
  /// The GPU on which work may still use the memory.
  std::optional<Device> busy_on;
  bool pooled = false;
  /// Whether the producer itself handed the memory out as a legacy tensor, so that doing it again loses nothing.
  bool came_as_legacy = false;
  /// For PyTorch's memory, a tensor of it that nobody else can rebind. The one that PyTorch exports is the user's own,
  /// which lets go of the memory when its `data` is assigned, as `Module.to` does.
  nb::object torch_alias;
  /// Other arrays that the same work reads, and that are held with this one.
  nb::object companions;
  /// Whether it is PyTorch's, and so small that holding it a little longer does no harm.
  bool is_small = false;
  /// The user's own tensor, by whose version autograd notices a write.
  nb::object torch_source;
  /// Whether the host memory of `torch_alias` is page-locked, once PyTorch has been asked.
  std::optional<bool> torch_pinned;
  /// Declared last, so that it is released while the streams are still held.
  std::shared_ptr<void> owner;

  /// The result may be dropped on any thread, with or without the GIL.
  [[nodiscard]] static std::shared_ptr<Storage> make(std::shared_ptr<void> owner, const Library& library = {});

  /// The stream on which the array's own library would touch it next.
  [[nodiscard]] HeldStream native_stream(Device gpu) const;
  /// Makes `stream` wait for `last`, and take its place.
  void continue_on(const HeldStream& stream, Device gpu);
  /// The same once the work has been queued. A bare stream is not needed afterwards to wait for that work.
  void leave_on(const HeldStream& stream, Device gpu);
  /// A stream that is sure to exist, and is behind all of restride's work on the memory.
  [[nodiscard]] Stream behind(Device gpu) const;
  /// Tells the array's library that its values have changed.
  void note_write() const;
  /// Blocks until restride's GPU work on the memory has finished.
  void finish();
  /// The same for a caller who may then destroy a bare stream, and go on using the result that was made on it.
  void detach();
};

/// The Python class `restride.Tensor`.
struct Array {
  TensorView view;
  std::shared_ptr<Storage> storage;
  /// The type of numbers in the other byte order. `view` is then opaque, so that nothing misreads them.
  std::optional<DType> swapped{};

  [[nodiscard]] Array with(const TensorView& other) const { return {other, storage, swapped}; }
  [[nodiscard]] DType dtype() const { return swapped.value_or(view.dtype()); }
  /// The view to read from with `transform`, which it amends for the byte order.
  [[nodiscard]] TensorView source_for(Transform& transform) const;
  /// What other libraries get: a blocked tensor's memory with the lanes as one more axis, and any other as it is.
  [[nodiscard]] TensorView exported() const { return view.layout().block() ? view.storage() : view; }
  /// This array with its true device. Asking PyTorch whether memory is pinned takes longer than all of `wrap`, so
  /// `view` says `cpu` for it, and only the calls that tell the two apart ask.
  [[nodiscard]] Array located() const;
  /// To be called before host memory is written or handed out, because an upload may still be reading it.
  void finish_upload() const {
    if (view.device().is_host()) {
      storage->finish();
    }
  }
};

/// Takes over a tensor that a call on `stream` has allocated, by default or with `context_for`.
[[nodiscard]] Array adopt(const Tensor& tensor, const Library& library, const HeldStream& stream);

/// For producers that know page-locked memory, yet call it plain CPU memory in the tensor that they export.
[[nodiscard]] TensorView as_pinned(const TensorView& view);

}  // namespace restride::python
