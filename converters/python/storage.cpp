#include "storage.hpp"

#include "cuda/backend.hpp"
#include "memory.hpp"

namespace restride::python {
namespace {

void destroy(void* storage) noexcept {
  destroy_with_gil(storage, [](void* object) { delete static_cast<Storage*>(object); });
}

void retire(Storage* storage) noexcept {
  if (!storage->busy_on || (storage->pooled && !storage->home.bare && storage->last.stream == storage->home.stream)) {
    destroy(storage);
  } else if (!is_exiting()) {
    try {
      const std::shared_ptr<void> owner(storage, destroy);
      // Marking the stream for each would take as long as a small copy.
      const bool is_lazy = storage->is_small && storage->last.stream == Stream();
      (is_lazy ? cuda::keep_alive_lazily : keep_alive)(owner, *storage->busy_on, storage->behind(*storage->busy_on));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): CUDA is lost, so its work will never run.
    }
  }
}

}  // namespace

std::shared_ptr<Storage> Storage::make(std::shared_ptr<void> owner, const Library& library) {
  std::shared_ptr<Storage> storage(new Storage, retire);
  storage->library = library;
  storage->owner = std::move(owner);
  return storage;
}

HeldStream Storage::native_stream(Device gpu) const {
  if (std::optional<HeldStream> current = library.current_stream(gpu)) {
    return std::move(*current);
  }
  return pooled ? last : home;
}

void Storage::continue_on(const HeldStream& stream, Device gpu) {
  if (last.stream != stream.stream) {
    follow(gpu, behind(gpu), stream.stream);
    last = stream;
  }
  busy_on = gpu;
}

void Storage::leave_on(const HeldStream& stream, Device gpu) {
  continue_on(stream, gpu);
  if (last.bare) {
    const std::optional<HeldStream> current = library.current_stream(gpu);
    rejoin(gpu, last.stream, current ? current->stream : cuda::anchor(gpu));
    last = current.value_or(last);
  }
}

Stream Storage::behind(Device gpu) const { return last.bare ? cuda::anchor(gpu) : last.stream; }

void Storage::note_write() const {
  if (torch_source) {
    if (static const nb::handle increment = imported_function("torch.autograd.graph", "increment_version"); increment) {
      increment(torch_source);
    }
  }
}

void Storage::finish() {
  if (busy_on) {
    const Device gpu = *busy_on;
    const HeldStream stream{behind(gpu), last.object};
    const WithoutGil released;
    synchronize(gpu, stream.stream);
  }
}

void Storage::detach() {
  finish();
  if (pooled && last.bare) {
    last = {};
  }
}

Array Array::located() const {
  static const nb::handle is_pinned = intern("is_pinned");
  if (!storage->torch_alias || view.device() != Device::cpu()) {
    return *this;
  }
  if (!storage->torch_pinned) {
    storage->torch_pinned = torch_uses_cuda() && storage->torch_alias.attr(is_pinned)().is(Py_True);
  }
  return storage->torch_pinned == true ? with(as_pinned(view)) : *this;
}

TensorView Array::source_for(Transform& transform) const {
  transform.swap_bytes = swapped.has_value();
  return swapped ? TensorView(view.data(), *swapped, view.layout(), view.device()) : view;
}

Array adopt(const Tensor& tensor, const Library& library, const HeldStream& stream) {
  Array array{tensor, Storage::make(tensor.owner(), library)};
  if (!tensor.device().is_host()) {
    array.storage->pooled = true;
    const bool is_cached = std::get_deleter<CachedRelease>(tensor.owner()) != nullptr;
    array.storage->home = is_cached ? library.current_stream(tensor.device()).value() : stream;
    array.storage->last = stream;
    array.storage->leave_on(stream, tensor.device());
  }
  return array;
}

TensorView as_pinned(const TensorView& view) {
  const TensorView pinned(const_cast<void*>(view.data()), view.dtype(), view.layout(), Device::pinned());
  return view.writable() ? pinned : pinned.as_read_only();
}

}  // namespace restride::python
