#pragma once

#include "cuda/fused/pieces.hpp"
#include "cuda/kernels/thread.hpp"
#include "cuda/layers/work.hpp"
#include "cuda/runtime.hpp"

namespace restride::cuda {

template <int Phase, class Kernel, class Place, class ThreadType>
__device__ __forceinline__ void run_phases(const Kernel& kernel, const Place& place, ThreadType thread) {
  kernel.template step<Phase>(place, thread);
  if constexpr (Phase + 1 < Kernel::phases) {
    __syncthreads();
    run_phases<Phase + 1>(kernel, place, thread);
  }
}

template <class ThreadType, class Kernel>
__global__ void __launch_bounds__(block_threads) run(const __grid_constant__ Kernel kernel) {
  extern __shared__ Vector<16> shared[];
  run_phases<0>(kernel, kernel.locate(blockIdx.x), ThreadType{threadIdx.x, reinterpret_cast<std::byte*>(shared)});
}

/// Queues kernels whose phases take a `ThreadType`.
template <class ThreadType>
struct Launcher {
  cudaStream_t stream;

  template <class Kernel>
  void operator()(Kernel kernel) const {
    void* arguments[] = {&kernel};
    check(
        cudaLaunchKernel(run<ThreadType, Kernel>, kernel.blocks, block_threads, arguments, kernel.shared_bytes, stream),
        "launch a kernel");
  }
};

/// `launch_work` comes with each layer's kernels.
template <class Work>
void queue(const Work& work, const Scratch& scratch, Stream stream) {
  launch_work(work, scratch, Launcher<Thread>{stream.handle()});
}

/// Queues a piece that keeps its bits, on the current GPU.
void move_piece(const Piece& piece, Stream stream);

}  // namespace restride::cuda
