#include "plan/route.hpp"

namespace restride {
namespace {

Route::Way way_between(Device from, Device to) {
  if (from.is_host() != to.is_host()) {
    return from.is_host() ? Route::Way::upload : Route::Way::download;
  }
  return from.is_host() ? Route::Way::host : from == to ? Route::Way::gpu : Route::Way::between_gpus;
}

}  // namespace

Route::Route(const Side& source, const Side& destination, const Transform& transform)
    : way(way_between(source.device, destination.device)), wire(source.dtype) {
  if (way != Way::upload && way != Way::download) {
    return;
  }
  const bool uploads = way == Way::upload;
  const Side& host = uploads ? source : destination;
  const Side& gpu = uploads ? destination : source;
  const bool is_direct = host.device.kind == DeviceKind::pinned && host.layout.is_dense(host.layout.memory_order());
  // Padding that came before the values change would be normalised.
  const bool maps_on_host =
      host.dtype.size() > gpu.dtype.size() && !is_direct && !host.layout.block() && (uploads || transform.pad.empty());
  wire = maps_on_host ? gpu.dtype : host.dtype;
  (maps_on_host ? on_host : on_gpu) = transform;
  on_host.pad.clear();
  on_host.swap_bytes = transform.swap_bytes;
  on_gpu.pad = transform.pad;
  on_gpu.fill = transform.fill;
  on_gpu.swap_bytes = false;
  works_on_gpu =
      is_fused(host.layout, wire, gpu.layout, gpu.dtype, on_gpu) || !gpu.layout.is_dense(host.layout.memory_order());
}

bool is_fused(const Layout& source, DType source_dtype, const Layout& destination, DType destination_dtype,
              const Transform& transform) {
  const bool casts = transform.dtype && (*transform.dtype != source_dtype || *transform.dtype != destination_dtype);
  return casts || transform.normalizes() || transform.swap_bytes || !transform.pad.empty() || source.block() ||
         destination.block();
}

Layout dense_like(const Layout& like) { return {Format(like.axes(), like.memory_order()), like.extents()}; }

}  // namespace restride
