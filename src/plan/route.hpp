#pragma once

#include <string>

#include "restride/device.hpp"
#include "restride/layout.hpp"
#include "restride/transform.hpp"

namespace restride {

/// Where the work of a copy is done, whether it is plain or fused.
///
/// Between the host and a GPU only dense bytes cross, in the host's order. The GPU permutes and pads, and the CPU only
/// closes or opens gaps. The values change on whichever side lets the narrower type cross, except that dense pinned
/// memory crosses as it is, which needs no CPU.
struct Route {
  enum class Way { host, gpu, upload, download, between_gpus };

  struct Side {
    const Layout& layout;
    DType dtype;
    Device device;
  };

  Route(const Side& source, const Side& destination, const Transform& transform);

  Way way;
  // The rest is for an upload or a download.
  DType wire;  ///< The type that crosses.
  Transform on_host{};
  Transform on_gpu{};
  bool works_on_gpu = false;  ///< If not, the GPU's tensor is what crosses.
};

/// Whether a copy needs a `FusedPlan`, and not a `Plan`.
bool is_fused(const Layout& source, DType source_dtype, const Layout& destination, DType destination_dtype,
              const Transform& transform);

/// A layout with the elements of `like`, dense and in its memory order.
Layout dense_like(const Layout& like);

}  // namespace restride
