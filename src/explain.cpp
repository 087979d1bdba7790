#include "restride/explain.hpp"

#include "cpu/fused/backend.hpp"
#include "cuda/fused/names.hpp"
#include "decision.hpp"
#include "layout/checked.hpp"

namespace restride {
namespace {

/// A tensor that may not exist yet. New memory is as aligned as any kernel asks.
struct Described : Route::Side {
  const void* data = reinterpret_cast<const void*>(std::uintptr_t{1} << 46);
};

Described described(const TensorView& view) { return {{view.layout(), view.dtype(), view.device()}, view.data()}; }

/// For two tensors on one side.
std::string kernel_of(const Described& source, const Described& destination, const Transform& transform) {
  const auto* const from = static_cast<const std::byte*>(source.data);
  auto* const to = static_cast<std::byte*>(const_cast<void*>(destination.data));
  if (is_fused(source.layout, source.dtype, destination.layout, destination.dtype, transform)) {
    const FusedPlan plan(source.layout, source.dtype, destination.layout, destination.dtype, transform);
    return source.device.is_host() ? "cpu " + cpu::kernel_name(plan) : "gpu " + cuda::kernel_name(plan, from, to);
  }
  const Plan plan(source.layout, destination.layout, source.dtype.size());
  return source.device.is_host() ? "cpu " + cpu::kernel_name(plan, cpu::schedule_for(2 * plan.bytes(), 1))
                                 : "gpu " + cuda::kernel_name(plan, from, to);
}

std::string kernels_of(const Described& source, const Described& destination, const Transform& transform) {
  const Route route(source, destination, transform);
  if (destination.layout.size() == 0) {
    return "none";
  }
  if (route.way == Route::Way::host || route.way == Route::Way::gpu) {
    return kernel_of(source, destination, transform);
  }
  const bool uploads = route.way == Route::Way::upload;
  const Layout dense = dense_like((uploads ? source : destination).layout);
  if (route.way == Route::Way::between_gpus) {
    const Described staging{{dense, destination.dtype, Device::cpu()}};
    return kernels_of(source, staging, transform) + "; " + kernels_of(staging, destination, {});
  }
  const Described on_gpu{{dense, route.wire, (uploads ? destination : source).device}};
  const Described on_host{{dense, route.wire, Device::cpu()}};
  const Described& host = uploads ? source : destination;
  const bool works_on_host =
      host.dtype != route.wire || transform.swap_bytes || !host.layout.is_dense(dense.memory_order());
  const auto step = [&](bool happens, const Described& from, const Described& to, const Transform& with) {
    return happens && to.layout.size() > 0 ? kernel_of(from, to, with) : "";
  };
  const std::string before = uploads ? step(works_on_host, source, on_host, route.on_host)
                                     : step(route.works_on_gpu, source, on_gpu, route.on_gpu);
  const std::string after = uploads ? step(route.works_on_gpu, on_gpu, destination, route.on_gpu)
                                    : step(works_on_host, on_host, destination, route.on_host);
  return concat(before, before.empty() ? "" : "; ", uploads ? "upload as " : "download as ", route.wire,
                after.empty() ? "" : "; ", after);
}

Explanation explain_to(const Described& source, const Format& format, const ToOptions& options) {
  check_byte_size(source.layout, source.dtype.size());
  const Conversion conversion(source.layout, source.dtype, source.device, format, options);
  Explanation explanation{source.layout, conversion.result, conversion.reason()};
  if (!conversion.copies()) {
    return explanation;
  }
  if (is_fused(conversion.source, source.dtype, conversion.result, conversion.dtype, options.transform)) {
    explanation.plan =
        FusedPlan(conversion.source, source.dtype, conversion.result, conversion.dtype, options.transform).to_string();
  } else {
    explanation.plan = Plan(conversion.source, conversion.result, source.dtype.size()).to_string();
  }
  explanation.kernel = kernels_of({{conversion.source, source.dtype, source.device}, source.data},
                                  {{conversion.result, conversion.dtype, conversion.device}}, options.transform);
  return explanation;
}

}  // namespace

std::string Explanation::to_string() const {
  const std::string head = concat(source, " -> ", result, '\n');
  return copies() ? concat(head, "copy: ", reason, "\nplan: ", plan, "\nkernel: ", kernel)
                  : concat(head, "no copy: ", reason);
}

Explanation explain(const TensorView& source, const Format& format, const ToOptions& options) {
  return explain_to(described(source), format, options);
}

Explanation explain(const TensorView& source, std::string_view format, const ToOptions& options) {
  return explain(source, Format::parse(format, source.layout().axes()), options);
}

Explanation explain(const Layout& source, DType dtype, const Format& format, const Transform& transform) {
  return explain_to({{source, dtype, Device::cpu()}}, format, {.transform = transform});
}

Explanation explain(const TensorView& source, const TensorView& destination, const Transform& transform) {
  std::string reason = "copy_to always copies";
  if (!same_side(source.device(), destination.device())) {
    reason += concat(", here from ", source.device(), " to ", destination.device());
  }
  const bool fused = is_fused(source.layout(), source.dtype(), destination.layout(), destination.dtype(), transform);
  return {
      source.layout(), destination.layout(), reason,
      fused ? plan_fused_copy(source, destination, transform).to_string() : plan_copy(source, destination).to_string(),
      kernels_of(described(source), described(destination), transform)};
}

}  // namespace restride
