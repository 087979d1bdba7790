#include "copy.hpp"

#include "cpu/fused/backend.hpp"
#include "cuda/backend.hpp"
#include "decision.hpp"
#include "layout/message.hpp"
#include "memory.hpp"
#include "transfer.hpp"

namespace restride {
namespace {

const std::byte* read_pointer(const Tensor& tensor) { return static_cast<const std::byte*>(tensor.data()); }
std::byte* write_pointer(const Tensor& tensor) { return static_cast<std::byte*>(tensor.mutable_data()); }

void run(const Plan& plan, const Tensor& source, const Tensor& destination, const Context& context) {
  if (source.device().is_host()) {
    cpu::copy(plan, read_pointer(source), write_pointer(destination), context.threads);
  } else {
    cuda::copy(plan, read_pointer(source), write_pointer(destination), source.device(), context.stream);
  }
}

void run(const FusedPlan& plan, const Tensor& source, const Tensor& destination, const Context& context) {
  if (source.device().is_host()) {
    cpu::convert(plan, read_pointer(source), write_pointer(destination), context.threads);
  } else {
    cuda::convert(plan, read_pointer(source), write_pointer(destination), source.device(), context.stream);
  }
}

void cross(const Route& route, const Tensor& source, const Tensor& destination, const Context& context) {
  const bool uploads = route.way == Route::Way::upload;
  const Tensor& host = uploads ? source : destination;
  const Tensor& gpu = uploads ? destination : source;
  if (!route.works_on_gpu) {
    transfer(source, destination, context, route.on_host);
    return;
  }
  const Tensor wire = empty_like(host.layout(), route.wire, gpu.device(), context);
  if (!uploads) {
    copy(source, wire, context, route.on_gpu);
    transfer(wire, destination, context, route.on_host);
    return;
  }
  if (wire.bytes() > 0) {
    transfer(source, wire, context, route.on_host);
  }
  copy(wire, destination, context, route.on_gpu);
  if (source.device().kind == DeviceKind::cpu || !source.layout().is_dense(source.layout().memory_order())) {
    synchronize(gpu.device(), context.stream);
  }
}

/// `plan` has checked the call, and runs it if both tensors are on one side.
template <class AnyPlan>
void dispatch(const AnyPlan& plan, const Tensor& source, const Tensor& destination, const Context& context,
              const Transform& transform) {
  if (destination.layout().size() == 0) {
    return;
  }
  const Route route({source.layout(), source.dtype(), source.device()},
                    {destination.layout(), destination.dtype(), destination.device()}, transform);
  if (route.way == Route::Way::host || route.way == Route::Way::gpu) {
    run(plan, source, destination, context);
  } else if (route.way == Route::Way::between_gpus) {
    // A stream belongs to one GPU, here the source's. The other GPU's part runs on its default stream.
    const Tensor staging = empty_like(destination.layout(), destination.dtype(), Device::cpu(), context);
    copy(source, staging, context, transform);
    copy(staging.storage(), destination.storage(), {.allocator = context.allocator, .threads = context.threads});
  } else {
    cross(route, source, destination, context);
  }
  if (route.way == Route::Way::gpu) {
    hold_during_work(source.owner(), source.device(), context.stream);
    hold_during_work(destination.owner(), source.device(), context.stream);
  }
}

}  // namespace

Tensor empty_like(const Layout& like, DType dtype, Device device, const Context& context) {
  return Tensor::empty({like.axes(), like.memory_order()}, like.extents(), dtype, device, context);
}

void copy(const Tensor& source, const Tensor& destination, const Context& context, const Transform& transform) {
  if (context.threads < 0) {
    fail(ErrorCode::invalid_argument, "copy: the thread count is ", context.threads, "; use 0 for the default");
  }
  if (is_fused(source.layout(), source.dtype(), destination.layout(), destination.dtype(), transform)) {
    dispatch(plan_fused_copy(source, destination, transform), source, destination, context, transform);
  } else {
    dispatch(plan_copy(source, destination), source, destination, context, transform);
  }
}

}  // namespace restride
