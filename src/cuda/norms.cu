#include "cuda/launch.cuh"
#include "cuda/layers/channel_norm.hpp"
#include "cuda/layers/layer_norm.hpp"

namespace restride::cuda {

template void queue(const ChannelNorm&, const Scratch&, Stream);
template void queue(const LayerNorm&, const Scratch&, Stream);

}  // namespace restride::cuda
