#include "with_cudnn.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <random>

#include "restride/cudnn.hpp"
#include "restride/error.hpp"
#include "restride/system.hpp"

namespace restride::bench {
namespace {

/// Random values, because a GPU draws less power on zeros and so runs faster.
Tensor random_tensor(const std::string& axes, Integers extents, DType dtype, Device device) {
  const Tensor values = Tensor::empty(Format(axes), extents, dtype_of<float>());
  std::minstd_rand engine;
  std::uniform_real_distribution<float> distribution(-2, 2);
  std::generate_n(static_cast<float*>(values.mutable_data()), values.layout().size(),
                  [&] { return distribution(engine); });
  return values.to(axes, {.transform = {.dtype = dtype}}).to(axes, {.device = device});
}

/// The median over rounds of the wall-clock seconds per call.
template <class Call>
double time(Device device, const Call& call) {
  std::array<double, gpu_rounds> seconds{};
  for (double& round : seconds) {
    synchronize(device);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < gpu_calls; ++i) {
      call();
    }
    synchronize(device);
    round = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / gpu_calls;
  }
  return median(seconds);
}

}  // namespace

bool transform_with_cudnn(const TensorView& source, const TensorView& destination, const Context& context) {
  try {
    static_cast<void>(cudnn::transform(source, {.engine = cudnn::TransformEngine::cudnn},
                                       {.out = destination, .copy = CopyPolicy::never, .context = context}));
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::device) {
      throw;
    }
    return false;
  }
}

void compare_layouts(const ConvolutionCase& test, Device device) {
  const std::size_t rank = test.input.size();
  if (rank < 3 || rank > 5 || test.filter.size() != rank) {
    throw Error(ErrorCode::invalid_argument,
                "bench: --convolution is N,C and 1 to 3 spatial extents, and --weights is O,I and as many");
  }
  const std::string space = std::string("DHW").substr(5 - rank);
  const DType dtype(test.dtype);
  const Tensor images = random_tensor("NC" + space, test.input, dtype, device);
  const Tensor weights = random_tensor("OI" + space, test.filter, dtype, device);
  const cudnn::ConvolutionOptions options{
      .stride = test.stride, .padding = test.padding, .groups = test.groups, .tf32 = test.tf32};

  std::string table;
  std::string winner;
  double least = std::numeric_limits<double>::infinity();
  for (const std::string& order : {"NC" + space, "N" + space + "C", images.layout().axes().reversed().to_string()}) {
    const Tensor x = images.to(Format(images.layout().axes(), Order(order)));
    const Tensor filter = cudnn::prepare_filter(x, weights, options);
    cudnn::Explanation report;
    const Tensor y = cudnn::convolution(x, filter, options, {.measure = true, .report = &report});
    const cudnn::CallOptions call{.out = y, .measure = true};
    static_cast<void>(cudnn::convolution(x, filter, options, call));
    const double seconds = time(device, [&] { return cudnn::convolution(x, filter, options, call); });
    table +=
        fmt::format("{:<9}  {:>10.1f}  {:<14}  {:>6}\n", order, 1e6 * seconds, report.route, report.staged_count());
    if (seconds < least) {
      least = seconds;
      winner = order;
    }
  }
  fmt::print(
      "restride {} on {}\nx {}, filter {}\nMedian of {} timings of {} calls, with the conversions of x and the "
      "result\n\n",
      version(), cuda_info().gpus.at(device.index).name, images.to_string(), weights.layout().to_string(), gpu_rounds,
      gpu_calls);
  fmt::print("{:<9}  {:>10}  {:<14}  {:>6}\n{}\nfastest: {}\n", "stored as", "µs", "cuDNN works", "copies", table,
             winner);
}

}  // namespace restride::bench
