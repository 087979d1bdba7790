#pragma once

#include "cuda/fused/pieces.hpp"
#include "cuda/layers/work.hpp"
#include "cuda/runtime.hpp"
#include "cuda/thread.hpp"

namespace restride::cuda {

template <int Phase, class Kernel, class Place, class ThreadType>
__device__ __forceinline__ void run_phases(const Kernel& kernel, const Place& place, ThreadType thread) {
  kernel.template step<Phase>(place, thread);
  if constexpr (Phase + 1 < Kernel::phases) {
    __syncthreads();
    run_phases<Phase + 1>(kernel, place, thread);
  }
}

/// A kernel with `follows` may be set up while the one before it ends, and then waits for that. This saves a
/// microsecond.
template <class Kernel>
concept Follower = Kernel::follows;

/// How many of a kernel's blocks a multiprocessor must have the registers for. With 0, the compiler chooses.
template <class Kernel>
inline constexpr int least_blocks = 0;
template <class Kernel>
  requires(Kernel::least_blocks > 0)
#if __CUDA_ARCH__ == 750
inline constexpr int least_blocks<Kernel> = 4;  // It holds no more threads.
#else
inline constexpr int least_blocks<Kernel> = Kernel::least_blocks;
#endif

template <class ThreadType, class Kernel>
__global__ void __launch_bounds__(block_threads, least_blocks<Kernel>) run(const __grid_constant__ Kernel kernel) {
  extern __shared__ Vector<16> shared[];
#if __CUDA_ARCH__ >= 900
  if constexpr (Follower<Kernel>) {
    asm volatile("griddepcontrol.wait;" ::: "memory");
  }
#endif
  run_phases<0>(kernel, kernel.locate(blockIdx.x), ThreadType{threadIdx.x, reinterpret_cast<std::byte*>(shared)});
}

/// Queues kernels whose phases take a `ThreadType`.
template <class ThreadType>
struct Launcher {
  cudaStream_t stream;

  template <class Kernel>
  void operator()(const Kernel& kernel) const {
    void* arguments[] = {const_cast<Kernel*>(&kernel)};
    cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const auto* const function = reinterpret_cast<const void*>(run<ThreadType, Kernel>);
    const cudaLaunchConfig_t configuration{dim3(kernel.blocks),
                                           dim3(block_threads),
                                           kernel.shared_bytes,
                                           stream,
                                           &early,
                                           Follower<Kernel> && can_follow(function) ? 1U : 0U};
    check(cudaLaunchKernelExC(&configuration, function, arguments), "launch a kernel");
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
