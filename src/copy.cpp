#include "copy.hpp"

#include "cpu/backend.hpp"
#include "cpu/fused/backend.hpp"
#include "cuda/backend.hpp"
#include "decision.hpp"
#include "layout/message.hpp"
#include "memory.hpp"

namespace restride {
namespace {

const std::byte* read_pointer(const Tensor& tensor) { return static_cast<const std::byte*>(tensor.data()); }
std::byte* write_pointer(const Tensor& tensor) { return static_cast<std::byte*>(tensor.mutable_data()); }

bool is_dense(const Tensor& tensor) { return tensor.layout().is_dense(tensor.layout().memory_order()); }

/// New memory on `device` for the elements of `like`, dense and in its memory order.
Tensor staging_for(const Tensor& like, Device device, const Context& context) {
  const Layout& layout = like.layout();
  return Tensor::empty({layout.axes(), layout.memory_order()}, layout.extents(), like.dtype(), device, context);
}

void hold_both(const Tensor& source, const Tensor& destination, Device device, Stream stream) {
  hold_during_work(source.owner(), device, stream);
  hold_during_work(destination.owner(), device, stream);
}

void transfer(const Plan& plan, const Tensor& source, const Tensor& destination, Stream stream) {
  const Device gpu = source.device().is_host() ? destination.device() : source.device();
  cuda::transfer(read_pointer(source) + plan.source_offset(), write_pointer(destination) + plan.destination_offset(),
                 plan.bytes(), gpu, stream);
  if (source.device().kind == DeviceKind::pinned) {
    hold_both(source, destination, gpu, stream);
  } else {
    synchronize(gpu, stream);
  }
}

/// Only dense bytes cross the bus. The GPU does the permuting, and the CPU only closes or opens the host side's gaps.
void copy_through_staging(const Tensor& source, const Tensor& destination, const Context& context) {
  const bool upload = source.device().is_host();
  const Tensor& host = upload ? source : destination;
  const Tensor& gpu = upload ? destination : source;
  const Tensor staging = staging_for(host, is_dense(host) ? gpu.device() : Device::cpu(), context);
  copy(source, staging, context);
  copy(staging, destination, context);
  if (source.device().kind == DeviceKind::cpu) {
    synchronize(gpu.device(), context.stream);
  }
}

/// A stream belongs to one GPU, here the source's. The other GPU's part runs on its default stream.
void copy_between_gpus(const Tensor& source, const Tensor& destination, const Context& context) {
  const Tensor staging = staging_for(destination, Device::cpu(), context);
  copy(source, staging, context);
  copy(staging, destination, {.allocator = context.allocator, .threads = context.threads});
}

/// Across devices the GPU does the work, and a plain copy takes the stored elements there or back.
void copy_fused(const Tensor& source, const Tensor& destination, const Context& context, const Transform& transform) {
  const FusedPlan plan = plan_fused_copy(source, destination, transform);
  const Device from = source.device();
  const Device to = destination.device();
  if (plan.parts().empty()) {
    return;
  }
  if (from.is_host() && to.is_host()) {
    cpu::convert(plan, read_pointer(source), write_pointer(destination), context.threads);
  } else if (from == to) {
    cuda::convert(plan, read_pointer(source), write_pointer(destination), to, context.stream);
    hold_both(source, destination, to, context.stream);
  } else if (transform.swap_bytes) {
    const Tensor staging = staging_for(destination, Device::cpu(), context);
    copy_fused(source, staging, context, transform);
    copy(staging.storage(), destination.storage(), context);
  } else if (from.is_host()) {
    const Tensor staging = staging_for(source, to, context);
    copy(source.storage(), staging.storage(), context);
    copy_fused(staging, destination, context, transform);
    if (from.kind == DeviceKind::cpu || !is_dense(source)) {
      synchronize(to, context.stream);
    }
  } else {
    const Tensor staging = staging_for(destination, from, context);
    copy_fused(source, staging, context, transform);
    copy(staging.storage(), destination.storage(), context);
  }
}

}  // namespace

void copy(const Tensor& source, const Tensor& destination, const Context& context, const Transform& transform) {
  if (context.threads < 0) {
    fail(ErrorCode::invalid_argument, "copy: the thread count is ", context.threads, "; use 0 for the default");
  }
  if (is_fused(source.layout(), source.dtype(), destination.layout(), destination.dtype(), transform)) {
    copy_fused(source, destination, context, transform);
    return;
  }
  const Plan plan = plan_copy(source, destination);
  const Device from = source.device();
  const Device to = destination.device();
  if (plan.bytes() == 0) {
    return;
  }
  if (from.is_host() && to.is_host()) {
    cpu::copy(plan, read_pointer(source), write_pointer(destination), context.threads);
  } else if (from == to) {
    cuda::copy(plan, read_pointer(source), write_pointer(destination), to, context.stream);
    hold_both(source, destination, to, context.stream);
  } else if (!from.is_host() && !to.is_host()) {
    copy_between_gpus(source, destination, context);
  } else if (plan.family() == Family::contiguous) {
    transfer(plan, source, destination, context.stream);
  } else {
    copy_through_staging(source, destination, context);
  }
}

}  // namespace restride
