#include "restride/cudnn/ctc.hpp"

#include "arguments.hpp"
#include "layout/message.hpp"

namespace restride::python {
namespace {

/// `label_lengths` cuts the padding from each row.
cudnn::CtcLabels read_labels(Arguments& a) {
  cudnn::CtcLabels labels;
  std::optional<std::vector<std::int64_t>> lengths;
  a.read("labels", labels);
  a.read("label_lengths", lengths);
  if (lengths && lengths->size() != labels.size()) {
    fail(ErrorCode::mismatch, "there are ", lengths->size(), " label_lengths for ", labels.size(), " lists of labels");
  }
  for (std::size_t n = 0; lengths && n < labels.size(); ++n) {
    const std::int64_t length = (*lengths)[n];
    if (length < 0 || length > std::ssize(labels[n])) {
      fail(ErrorCode::invalid_argument, "label_lengths gives sequence ", n, " the length ", length, ", but it has ",
           labels[n].size(), " labels");
    }
    labels[n].resize(length);
  }
  return labels;
}

cudnn::CtcOptions read_ctc(Arguments& a) {
  cudnn::CtcOptions options;
  a.read("lengths", options.lengths);
  a.read("zero_infinity", options.zero_infinity);
  a.read("deterministic", options.deterministic);
  return options;
}

nb::object loss(Arguments& a) {
  const auto x = a.tensor("x");
  const auto labels = read_labels(a);
  const auto options = read_ctc(a);
  return a.run([&](const auto& call) { return cudnn::ctc_loss(x, labels, options, call); });
}

nb::object ctc_gradient(Arguments& a) {
  const auto x = a.tensor("x");
  const auto labels = read_labels(a);
  const auto options = read_ctc(a);
  return a.run([&](const auto& call) {
    const cudnn::CtcGradients result = cudnn::ctc_loss_gradient(x, labels, options, call);
    return Arguments::Results{result.loss, result.dx};
  });
}

const Bindings ctc_bindings([](nb::module_& module) {
  define(module, "ctc_loss", loss);
  define(module, "ctc_loss_gradient", ctc_gradient);
});

}  // namespace
}  // namespace restride::python
