#include "cuda/backend.hpp"
#include "cuda/launch.cuh"
#include "cuda/reduction/kernel.hpp"

namespace restride::cuda {

void reduce(const Reduction& reduction, const Scratch& scratch, Stream stream) {
  const DeviceScope scope(reduction.x.device());
  launch_reduction(reduction, scratch, Launcher<Thread>{stream.handle()});
}

}  // namespace restride::cuda
