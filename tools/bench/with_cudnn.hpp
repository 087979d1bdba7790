#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "restride/tensor_view.hpp"

// The measurements that need cuDNN. A build without it has cudnn_not_built.cpp instead.
namespace restride::bench {

/// A time on the GPU is the median of so many rounds of so many calls.
constexpr int gpu_rounds = 5;
constexpr int gpu_calls = 20;

inline double median(std::array<double, gpu_rounds> seconds) {
  std::ranges::sort(seconds);
  return seconds[gpu_rounds / 2];
}

/// Queues the conversion on cuDNN's tensor transform, and returns true, unless cuDNN is missing or declines the case.
bool transform_with_cudnn(const TensorView& source, const TensorView& destination, const Context& context);

struct ConvolutionCase {
  std::vector<std::int64_t> input;   ///< N, C and one to three spatial extents.
  std::vector<std::int64_t> filter;  ///< O, I and as many.
  std::vector<std::int64_t> stride{1};
  std::vector<std::int64_t> padding{0};
  std::int64_t groups = 1;
  std::string dtype = "float16";
  bool tf32 = false;
};

/// Times the convolution with its input and result stored in each usual layout, and prints the winner.
void compare_layouts(const ConvolutionCase& test, Device device);

}  // namespace restride::bench
