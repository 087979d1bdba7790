#include "decision.hpp"

#include <algorithm>

#include "layout/message.hpp"

namespace restride {
namespace {

Layout padded(const Layout& source, const Format& format, std::span<const Pad> pads) {
  return pads.empty() ? Layout(format, source.extents()) : Layout(format, padded_extents(source, pads));
}

void check_writable(const TensorView& destination) {
  if (!destination.writable()) {
    fail(ErrorCode::read_only, "copy: the destination ", destination, " is read-only; use `to` for a new tensor");
  }
}

void check_same_type(const TensorView& source, const TensorView& destination) {
  if (source.dtype() != destination.dtype()) {
    fail(ErrorCode::mismatch, "copy: the source is ", source.dtype(), " but the destination is ", destination.dtype(),
         "; both need the same element type, unless you ask for the cast by giving ", destination.dtype(), " as dtype");
  }
}

void check_disjoint(const TensorView& source, const TensorView& destination) {
  if (shares_memory(source, destination)) {
    fail(ErrorCode::overlap, "copy: the source ", source, " and the destination ", destination,
         " overlap; nothing converts in place, so copy through a new tensor");
  }
}

std::string transform_reason(const Conversion& conversion) {
  std::string text;
  const auto add = [&](const auto&... parts) { text += concat(text.empty() ? "" : ", and ", parts...); };
  if (conversion.dtype != conversion.source_dtype) {
    add("the elements are ", conversion.source_dtype, ", not ", conversion.dtype);
  }
  if (conversion.swaps) {
    add("the elements are in the other byte order");
  }
  if (conversion.normalizes) {
    add("scale, mean or std change the values");
  }
  for (const char axis : conversion.source.axes().letters()) {
    if (conversion.source.extent(axis) != conversion.result.extent(axis)) {
      add(axis, " is padded from ", conversion.source.extent(axis), " to ", conversion.result.extent(axis));
    }
  }
  return text;
}

}  // namespace

Conversion::Conversion(const Layout& source, DType source_dtype, Device source_device, const Format& format,
                       const ToOptions& options)
    : source(source.conform(format.axes())),
      result(padded(this->source, format, options.transform.pad)),
      order(format.order()),
      source_dtype(source_dtype),
      dtype(options.transform.dtype.value_or(source_dtype)),
      normalizes(options.transform.normalizes()),
      swaps(options.transform.swap_bytes),
      source_device(source_device),
      device(options.device.value_or(source_device)) {
  // Pinned memory is CPU memory too, but not the other way round.
  const bool stays = device == source_device || (device.kind == DeviceKind::cpu && source_device.is_host());
  if (dtype != source_dtype || normalizes || swaps || !std::ranges::equal(result.extents(), this->source.extents())) {
    const bool integers = dtype.kind() == TypeKind::boolean || dtype.kind() == TypeKind::signed_integer ||
                          dtype.kind() == TypeKind::unsigned_integer;
    if (normalizes && integers && !options.transform.dtype) {
      fail(ErrorCode::invalid_argument, "to: scale, mean and std on ", dtype,
           " elements need a dtype for the result, such as float32; give ", dtype, " to round back to that");
    }
    // A bad transform is refused before the result is allocated.
    static_cast<void>(ValueMap(source_dtype, dtype, options.transform, this->source));
    cause = Cause::transformed;
  } else if (!stays) {
    cause = Cause::other_device;
  } else if (!this->source.is_dense(order)) {
    cause = Cause::other_order;
  } else if (options.copy == CopyPolicy::always) {
    cause = Cause::asked;
  }
}

std::string Conversion::reason() const {
  switch (cause) {
    case Cause::fits:
      return concat("the bytes are already dense in the order ", order);
    case Cause::asked:
      return "the policy is to copy always";
    case Cause::other_device:
      return concat("the bytes are on ", source_device, ", not on ", device);
    case Cause::transformed:
      return transform_reason(*this);
    case Cause::other_order:
      break;
  }
  if (const Order stored = source.memory_order(); source.is_dense(stored)) {
    return concat("the bytes are stored in the order ", stored, ", not ", order);
  }
  if (source.block() || order.block()) {
    return concat("the elements of ", source, " are not dense in any order");
  }
  return concat("the elements are not dense in any order: the strides of ", source.axes(), " are ", source.strides(),
                ", and the order ", order, " needs ", result.strides());
}

Plan plan_copy(const TensorView& source, const TensorView& destination) {
  check_writable(destination);
  check_same_type(source, destination);
  const Plan plan(source.layout(), destination.layout(), source.dtype().size());
  check_disjoint(source, destination);
  return plan;
}

FusedPlan plan_fused_copy(const TensorView& source, const TensorView& destination, const Transform& transform) {
  check_writable(destination);
  if (transform.dtype && *transform.dtype != destination.dtype()) {
    fail(ErrorCode::mismatch, "copy: dtype is given as ", *transform.dtype, ", but the destination is ", destination);
  }
  if (!transform.dtype && !transform.normalizes()) {
    check_same_type(source, destination);
  }
  if (transform.swap_bytes && !source.device().is_host()) {
    fail(ErrorCode::unsupported, "copy: bytes are swapped only in host memory, and the source is ", source);
  }
  FusedPlan plan(source.layout(), source.dtype(), destination.layout(), destination.dtype(), transform);
  check_disjoint(source, destination);
  return plan;
}

}  // namespace restride
