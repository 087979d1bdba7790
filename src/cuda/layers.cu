#include "cuda/launch.cuh"
#include "cuda/layers/dropout.hpp"
#include "cuda/layers/lengths.hpp"
#include "cuda/layers/patches.hpp"
#include "cuda/layers/pointwise.hpp"
#include "cuda/layers/reduction.hpp"

namespace restride::cuda {

template void queue(const Dropout&, const Scratch&, Stream);
template void queue(const Lengths&, const Scratch&, Stream);
template void queue(const Patches&, const Scratch&, Stream);
template void queue(const Pointwise&, const Scratch&, Stream);
template void queue(const Reduction&, const Scratch&, Stream);
template void queue(const Tails&, const Scratch&, Stream);

}  // namespace restride::cuda
