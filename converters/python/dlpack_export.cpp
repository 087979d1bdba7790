#include "capsule.hpp"
#include "export.hpp"
#include "layout/message.hpp"
#include "verbs.hpp"

namespace restride::python {
namespace {

template <class Managed>
nb::object make_capsule(Managed* managed) {
  using Names = CapsuleNames<Managed>;
  PyObject* capsule = PyCapsule_New(managed, Names::fresh, [](PyObject* self) {
    if (PyCapsule_IsValid(self, Names::fresh) != 0) {
      auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, Names::fresh));
      unused->deleter(unused);
    }
  });
  if (capsule == nullptr) {
    managed->deleter(managed);
    throw nb::python_error();
  }
  return nb::steal(capsule);
}

/// `max_version` or `dl_device`, whose device type may be a member of an enum.
std::array<int, 2> integer_pair(const char* name, nb::handle pair) {
  std::array<int, 2> values{};
  const auto read = [&](std::size_t index) {
    const nb::object item = pair[index];
    return nb::try_cast(item, values[index]) || nb::try_cast(nb::getattr(item, "value", nb::none()), values[index]);
  };
  if (PySequence_Check(pair.ptr()) == 0 || nb::len(pair) != 2 || !read(0) || !read(1)) {
    throw nb::type_error(
        concat("__dlpack__: ", name, " is ", nb::repr(pair).c_str(), ", not a pair of integers").c_str());
  }
  return values;
}

/// Pinned memory goes out as plain CPU memory unless it is asked for, because PyTorch takes nothing else.
Device requested_device(const Array& array, nb::handle dl_device) {
  const Device device = array.view.device();
  if (dl_device.is_none()) {
    return device.is_host() ? Device::cpu() : device;
  }
  const auto [type, index] = integer_pair("dl_device", dl_device);
  if (type == kDLCUDA) {
    return Device::cuda(index);
  }
  if (type != kDLCPU && type != kDLCUDAHost) {
    fail(ErrorCode::unsupported, "__dlpack__: cannot export to device type ", type, "; ask for the CPU or CUDA");
  }
  return type == kDLCPU ? Device::cpu() : Device::pinned();
}

/// Makes the consumer's stream wait for the array, and returns an owner that in turn outlasts the consumer's work.
std::shared_ptr<void> lend(const Array& array, nb::handle stream) {
  const Device gpu = array.view.device();
  if (gpu.is_host() || stream.equal(nb::int_(-1))) {
    array.finish_upload();
    return array.storage;
  }
  Storage& storage = *array.storage;
  const Stream consumer = stream.is_none() ? Stream() : parse_stream(stream).stream;
  const HeldStream native = storage.native_stream(gpu);
  follow(gpu, native.stream, consumer);
  const std::optional<HeldStream> held =
      consumer == storage.last.stream && !storage.last.bare ? storage.last : hold_consumer_stream(consumer, gpu);
  if (!held) {
    follow(gpu, storage.behind(gpu), consumer);
    return array.storage;
  }
  storage.continue_on(*held, gpu);
  if (storage.pooled && !storage.home.bare && consumer == storage.home.stream) {
    return array.storage;
  }
  const std::shared_ptr<Storage> loan = Storage::make(array.storage);
  loan->last = *held;
  loan->busy_on = gpu;
  return loan;
}

/// Some releases of PyTorch abort the process on a negative stride, and the protocol does not say who is asking.
void refuse_flips_to_torch(const TensorView& view) {
  PyObject* globals = view.layout().min_offset() < 0 ? PyEval_GetGlobals() : nullptr;
  PyObject* caller = globals != nullptr ? PyDict_GetItemString(globals, "__name__") : nullptr;
  if (caller != nullptr && nb::handle(caller).equal(nb::str("torch.utils.dlpack"))) {
    fail(ErrorCode::copy_required, "__dlpack__: PyTorch cannot take the negative strides of ", view,
         "; make it dense first, with to(\"", view.layout().axes(), "\")");
  }
}

nb::object export_capsule(Array array, nb::handle stream, [[maybe_unused]] bool versioned, Device device,
                          std::optional<bool> copy) {
  if (array.view.layout().block()) {
    array.view = array.exported();
  }
  if (array.swapped && copy != true) {
    fail(ErrorCode::unsupported, "__dlpack__: the array is not in this machine's byte order; convert it with `to`");
  }
  const Device from = array.view.device();
  const bool moves = device != from && !(device == Device::cpu() && from.is_host());
  if (moves && copy == false) {
    fail(ErrorCode::copy_required, "__dlpack__: ", array.view, " cannot be given on ", device, " with copy=False");
  }
  const bool copies = moves || copy == true;
  if (copies) {
    const Layout& layout = array.view.layout();
    array = to(array, Format(layout.axes(), layout.memory_order()), {CopyPolicy::always, device}, nb::none());
  }
  refuse_flips_to_torch(array.view);
  const TensorView& view = array.view;
  const Tensor writable({const_cast<void*>(view.data()), view.dtype(), view.layout(), device}, lend(array, stream));
#if RESTRIDE_DLPACK_VERSIONED
  if (versioned) {
    DLManagedTensorVersioned* managed = to_dlpack(view.writable() ? writable : writable.as_read_only());
    managed->flags |= copies ? DLPACK_FLAG_BITMASK_IS_COPIED : 0;
    return make_capsule(managed);
  }
#endif
  return make_capsule(
      to_legacy_dlpack(view.writable() || array.storage->came_as_legacy ? writable : writable.as_read_only()));
}

}  // namespace

nb::object dlpack(const Array& array, nb::handle stream, nb::handle max_version, nb::handle dl_device,
                  std::optional<bool> copy) {
  const bool versioned = !max_version.is_none() && integer_pair("max_version", max_version)[0] >= 1;
  try {
    const Device device = requested_device(array, dl_device);
    return export_capsule(device == Device::cpu() ? array : array.located(), stream, versioned, device, copy);
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    if (code == ErrorCode::unsupported || code == ErrorCode::read_only || code == ErrorCode::copy_required) {
      throw nb::buffer_error(error.what());
    }
    throw;
  }
}

nb::tuple dlpack_device(const Array& array) {
  const Device device = array.view.device();
  return device.is_host() ? nb::make_tuple(int{kDLCPU}, 0) : nb::make_tuple(int{kDLCUDA}, device.index);
}

}  // namespace restride::python
