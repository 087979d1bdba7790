#include "cuda/backend.hpp"
#include "cuda/launch.cuh"
#include "cuda/move/selection.hpp"

namespace restride::cuda {

void copy(const Plan& plan, const std::byte* source, std::byte* destination, Device device, Stream stream) {
  const Problem problem(plan, source, destination);
  if (plan.family() == Family::contiguous) {
    transfer(problem.source, problem.destination, plan.bytes(), device, stream);
    return;
  }
  const DeviceScope scope(device);
  if (reverses_channels(problem)) {
    move_piece(as_piece(problem), stream);
  } else {
    launch_kernels(problem, Launcher<Thread>{stream.handle()});
  }
}

}  // namespace restride::cuda
