#include "storage.hpp"

namespace restride::python {
namespace {

void destroy(void* storage) noexcept {
  destroy_with_gil(storage, [](void* object) { delete static_cast<Storage*>(object); });
}

void retire(Storage* storage) noexcept {
  if (!storage->busy_on || (storage->pooled && storage->last.stream == storage->home.stream)) {
    destroy(storage);
  } else if (!is_exiting()) {
    try {
      keep_alive(std::shared_ptr<void>(storage, destroy), *storage->busy_on, storage->last.stream);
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
    order_streams(gpu, last.stream, stream.stream);
    last = stream;
  }
  busy_on = gpu;
}

void Storage::finish() {
  if (busy_on) {
    const Device gpu = *busy_on;
    const HeldStream stream = last;
    const WithoutGil released;
    synchronize(gpu, stream.stream);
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

Array adopt(const Tensor& tensor, const Library& library, const HeldStream& stream) {
  Array array{tensor, Storage::make(tensor.owner(), library)};
  if (!tensor.device().is_host()) {
    array.storage->pooled = true;
    array.storage->home = array.storage->last = stream;
    array.storage->busy_on = tensor.device();
  }
  return array;
}

TensorView as_pinned(const TensorView& view) {
  const TensorView pinned(const_cast<void*>(view.data()), view.dtype(), view.layout(), Device::pinned());
  return view.writable() ? pinned : pinned.as_read_only();
}

}  // namespace restride::python
