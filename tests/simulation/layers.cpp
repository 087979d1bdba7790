// The layers' real kernels, emulated thread by thread.
#include <cstring>
#include <vector>

#include "cuda/layers/channel_norm.hpp"
#include "cuda/layers/depthwise.hpp"
#include "cuda/layers/dropout.hpp"
#include "cuda/layers/layer_norm.hpp"
#include "cuda/layers/lengths.hpp"
#include "cuda/layers/patches.hpp"
#include "cuda/layers/pointwise.hpp"
#include "simulation/device_memory.hpp"
#include "support/kernel_emulator.hpp"

namespace restride::cuda {

template <class Work>
void queue(const Work& work, const Scratch& scratch, Stream) {
  launch_work(work, scratch, [](const auto& kernel) {
    std::vector<Vector<16>> shared((kernel.shared_bytes / 16) + 1);
    for (std::uint32_t block = 0; block < kernel.blocks; ++block) {
      std::memset(shared.data(), simulation::poison, kernel.shared_bytes);
      testing::emulate_block(kernel, block, reinterpret_cast<std::byte*>(shared.data()));
    }
  });
}

template void queue(const ChannelNorm&, const Scratch&, Stream);
template void queue(const Depthwise&, const Scratch&, Stream);
template void queue(const Dropout&, const Scratch&, Stream);
template void queue(const LayerNorm&, const Scratch&, Stream);
template void queue(const Lengths&, const Scratch&, Stream);
template void queue(const Patches&, const Scratch&, Stream);
template void queue(const Pointwise&, const Scratch&, Stream);
template void queue(const Reduction&, const Scratch&, Stream);
template void queue(const Tails&, const Scratch&, Stream);

}  // namespace restride::cuda
