#include "restride/cudnn/convolution.hpp"

#include "arguments.hpp"
#include "layout/message.hpp"

namespace restride::python {
namespace {

cudnn::ConvolutionOptions read_convolution(Arguments& a) {
  cudnn::ConvolutionOptions options;
  a.read("stride", options.stride);
  a.read_padding(options.padding, options.same_padding);
  a.read("padding_after", options.padding_after);
  a.read("dilation", options.dilation);
  a.read("groups", options.groups);
  a.read("flip", options.flip);
  a.read("alpha", options.alpha);
  a.read("beta", options.beta);
  a.read("addend", options.addend);
  options.bias = a.optional_vector("bias");
  a.read("activation", options.activation);
  a.read("dtype", options.dtype);
  a.read("accumulate", options.accumulate);
  a.read("tf32", options.tf32);
  a.read("deterministic", options.deterministic);
  a.read("workspace_limit", options.workspace_limit);
  return options;
}

nb::object convolution(Arguments& a) {
  const auto x = a.tensor("x");
  const auto filter = a.tensor("filter");
  const auto options = read_convolution(a);
  return a.run([&](const auto& call) { return cudnn::convolution(x, filter, options, call); });
}

nb::object prepare_filter(Arguments& a) {
  if (a.asks_for_account()) {
    fail(ErrorCode::invalid_argument, "prepare_filter runs no cuDNN operation; explain the convolution instead");
  }
  const auto filter = a.tensor("filter");  // First, so that it chooses the GPU.
  const auto x = a.tensor("x");
  const auto options = read_convolution(a);
  return a.run([&](const auto& call) { return cudnn::prepare_filter(x, filter, options, call); });
}

nb::object data_gradient(Arguments& a) {
  const auto dy = a.tensor("dy");
  const auto filter = a.tensor("filter");
  cudnn::PerAxis extents;
  a.read("extents", extents);
  const auto options = read_convolution(a);
  return a.run([&](const auto& call) { return cudnn::convolution_data_gradient(dy, filter, extents, options, call); });
}

nb::object filter_gradient(Arguments& a) {
  const auto x = a.tensor("x");
  const auto dy = a.tensor("dy");
  const auto filter = a.tensor("filter");
  const auto options = read_convolution(a);
  return a.run([&](const auto& call) { return cudnn::convolution_filter_gradient(x, dy, filter, options, call); });
}

const Bindings convolution_bindings([](nb::module_& module) {
  define(module, "convolution", convolution);
  define(module, "prepare_filter", prepare_filter);
  define(module, "convolution_data_gradient", data_gradient);
  define(module, "convolution_filter_gradient", filter_gradient);
});

}  // namespace
}  // namespace restride::python
