#include "cuda/backend.hpp"
#include "cuda/fused/selection.hpp"
#include "cuda/fused/stack.hpp"
#include "cuda/fused/worker.hpp"
#include "cuda/launch.cuh"

namespace restride::cuda {

void move_piece(const Piece& piece, Stream stream) { launch_moves(piece, Launcher<Worker>{stream.handle()}); }

void convert(const FusedPlan& plan, const std::byte* source, std::byte* destination, Device device, Stream stream) {
  const DeviceScope scope(device);
  launch_fused(plan, source, destination, Launcher<Worker>{stream.handle()},
               [&](const Plan& plain, const std::byte* from, std::byte* to) { copy(plain, from, to, device, stream); });
}

void stack(const StackPlan& plan, const ValueMap& values, std::byte* destination, Device device, Stream stream) {
  const DeviceScope scope(device);
  launch_stack(plan, values, destination, Launcher<Worker>{stream.handle()});
}

}  // namespace restride::cuda
