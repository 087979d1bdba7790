#pragma once

#include <cstdint>
#include <vector>

#include "cudnn/graph/node.hpp"
#include "cudnn/ops/convolution/problem.hpp"

namespace restride::cudnn {

/// An operand's unique id is its position plus 1. The scaling factors are float32 values on the host.
inline constexpr std::int64_t alpha_id = 10;
inline constexpr std::int64_t beta_id = 11;

/// The operations of the convolution alone, or if `fused` with its epilogue. Needs no GPU.
std::vector<Node> build_graph(const Convolution& convolution, Handed operands, bool fused);

}  // namespace restride::cudnn
