#include "verbs.hpp"

#include <algorithm>

#include "allocation.hpp"
#include "import.hpp"
#include "layout/message.hpp"

namespace restride::python {
namespace {

template <class Call>
auto without_gil(const Call& call) {
  const WithoutGil released;
  return call();
}

Array wrap_blocks(nb::handle object, const Format& format, nb::handle stream, std::optional<std::int64_t> extent) {
  const Block block = format.order().block();
  const Axes axes = Layout(format, std::vector<std::int64_t>(format.axes().rank(), 1)).storage().axes();
  const Array storage = [&] {
    try {
      return import_array(object, axes, stream);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::mismatch) {
        throw;
      }
      fail(error.code(), "wrap: an array in ", format, " has ", axes.rank(), " axes, the last for the ", block.size,
           " lanes of a block; to make one of a plain array, wrap that as \"", format.axes(), "\" and use `to`");
    }
  }();
  if (storage.view.layout().extents().back() != block.size) {
    fail(ErrorCode::mismatch, "wrap: the last axis of an array in ", format, " holds the ", block.size,
         " lanes of a block, but the array is ", storage.view);
  }
  Array array = storage.with(as_blocked(storage.view, block.axis, extent));
  if (!array.view.layout().is_dense(format.order())) {
    fail(ErrorCode::mismatch, "wrap: the array is ", storage.view, ", not dense in ", format, "; wrap it as \"", axes,
         "\" and call as_blocked, which takes any strides");
  }
  return array;
}

}  // namespace

Use::Use(const Array& array, Device gpu, const HeldStream& stream)
    : storage_(array.storage), gpu_(gpu), stream_(stream) {
  const Device device = array.view.device();
  if (device.kind == DeviceKind::cpu) {
    return;  // Copies from and to pageable memory have finished when they return.
  }
  if (device.kind == DeviceKind::cuda) {
    if (device != gpu) {
      gpu_ = device;  // The second GPU of a copy works on its default stream.
      stream_ = {};
    }
    native_ = storage_->native_stream(gpu_);
    follow(gpu_, native_->stream, stream_.stream);
  } else if (storage_->busy_on != gpu) {
    storage_->finish();
    storage_->last = stream_;
  }
  storage_->continue_on(stream_, gpu_);
  tracked_ = true;
}

void Use::end() {
  if (tracked_) {
    storage_->leave_on(stream_, gpu_);  // Another thread may have moved on while the GIL was released.
  }
  if (native_) {
    rejoin(gpu_, stream_.stream, native_->stream);
  }
}

HeldStream choose_stream(nb::handle argument, Device gpu, const Array& first, const Array& second) {
  if (!argument.is_none()) {
    return parse_stream(argument);
  }
  for (const Array* array : {&first, &second}) {
    if (std::optional<HeldStream> current = array->storage->library.current_stream(gpu)) {
      return std::move(*current);
    }
  }
  return first.view.device() == gpu ? first.storage->native_stream(gpu) : HeldStream{};
}

TensorView as_blocked(const TensorView& storage, char axis, std::optional<std::int64_t> extent) {
  if (extent && *extent < 0) {
    fail(ErrorCode::invalid_argument, "the extent of ", axis, " is given as ", *extent, ", but it cannot be negative");
  }
  return storage.as_blocked(axis, extent.value_or(-1));
}

Array wrap_array(nb::handle object, std::string_view axes, nb::handle stream, std::optional<std::int64_t> extent) {
  // Every sign that a format adds to its letters comes before A, but for the brackets, which hold a digit.
  if (!extent && std::ranges::none_of(axes, [](char sign) { return sign >= '0' && sign < 'A'; })) {
    return import_array(object, Axes(axes), stream);
  }
  const Format format(axes);
  if (format.order().block()) {
    return wrap_blocks(object, format, stream, extent);
  }
  if (extent) {
    fail(ErrorCode::invalid_argument, "wrap: `extent` is for a blocked format, such as NCHW[C4], not for ", format);
  }
  Array array = import_array(object, format.axes(), stream);
  if (!array.view.layout().is_dense(format.order())) {
    fail(ErrorCode::mismatch, "wrap: the array is ", array.view, ", not ", format, "; name only its axes, as \"",
         format.axes(), "\", and use `to` to change the order in memory");
  }
  return array;
}

Array empty(const Format& format, Integers shape, DType dtype, Device device, nb::handle stream) {
  const HeldStream held = stream.is_none() ? HeldStream{} : parse_stream(stream);
  const Context context = context_for({}, held);
  return adopt(without_gil([&] { return Tensor::empty(format, shape, dtype, device, context); }), {}, held);
}

Array to(const Array& source, const Format& format, ToOptions options, nb::handle stream) {
  const Device from = source.view.device();
  const Device target = options.device.value_or(from);
  const Device gpu = from.is_host() ? target : from;
  HeldStream held;
  std::optional<Use> use;
  if (!gpu.is_host()) {
    held = choose_stream(stream, gpu, source, source);
    options.context = context_for(source.storage->library, held, options.context.threads);
    use.emplace(source, gpu, held);
  }
  const TensorView view = source.source_for(options.transform);
  const Tensor result = without_gil([&] { return view.to(format, options); });
  if (use) {
    use->end();
  }
  if (result.owner() == nullptr) {
    return source.with(result);
  }
  return adopt(result, source.storage->library, target == gpu ? held : HeldStream{});
}

void copy_to(const Array& source, const Array& destination, nb::handle stream, int threads, Transform transform) {
  if (destination.swapped) {
    fail(ErrorCode::unsupported, "copy: the destination is not in this machine's byte order, which can only be read");
  }
  const bool from_host = source.view.device().is_host();
  const Device gpu = (from_host ? destination : source).view.device();
  if (gpu.is_host()) {
    destination.finish_upload();
    without_gil([&] { source.source_for(transform).copy_to(destination.view, {.threads = threads}, transform); });
  } else {
    const Array from = source.located();
    const Array into = destination.located();
    const Array& on_gpu = from_host ? destination : source;
    const HeldStream held = choose_stream(stream, gpu, on_gpu, from_host ? source : destination);
    const Context context = context_for(on_gpu.storage->library, held, threads);
    Use read(from, gpu, held);
    Use write(into, gpu, held);
    without_gil([&] { from.source_for(transform).copy_to(into.view, context, transform); });
    read.end();
    write.end();
  }
  destination.storage->note_write();
}

}  // namespace restride::python
