// Apart from layers.cu, so that the two compile side by side.
#include "cuda/launch.cuh"
#include "cuda/layers/depthwise.hpp"

namespace restride::cuda {

template void queue(const Depthwise&, const Scratch&, Stream);

}  // namespace restride::cuda
