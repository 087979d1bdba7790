#include "restride/cudnn/rnn.hpp"

#include <nanobind/stl/optional.h>

#include "docstrings.hpp"
#include "restride/error.hpp"
#include "rnn_weights.hpp"

namespace restride::python {
namespace {

struct Forward {
  Array y, h;
  std::optional<Array> c;

  /// What a gradient reads, in training. The tape owns none of the operands.
  struct Kept {
    cudnn::RnnResult result;
    cudnn::RnnWeights network;
    std::vector<Array> operands;
  };
  std::optional<Kept> kept{};
};

struct Gradients {
  Array dx, dh;
  std::optional<Array> dc;
  std::optional<Weights> dweights;
};

std::optional<Array> item(const nb::object& results, int position) {
  return nb::cast<std::optional<Array>>(results[position]);
}

nb::object rnn(Arguments& a) {
  const auto x = a.tensor("x");
  const auto& weights = a.instance<Weights>("weights", "an RnnWeights");
  a.include(weights.space);
  cudnn::RnnOptions options;
  a.read("h", options.h);
  a.read("c", options.c);
  a.read("lengths", options.lengths);
  a.read("packed", options.packed);
  a.read("training", options.training);
  a.read("dropout", options.dropout);
  std::optional<std::int64_t> seed;
  a.read("seed", seed);
  options.seed = seed;

  std::optional<cudnn::RnnResult> result;
  nb::object results = a.run([&](const auto& call) {
    result = cudnn::rnn(x, weights.packed, options, call);
    return Arguments::Results{result->y, result->h, result->c};
  });
  if (!nb::isinstance<nb::tuple>(results)) {
    return results;  // An explanation.
  }
  Forward forward{nb::cast<Array>(results[0]), nb::cast<Array>(results[1]), item(results, 2)};
  if (options.training) {
    forward.kept = {*result, weights.packed, a.arrays()};
  }
  return nb::cast(std::move(forward));
}

nb::object rnn_gradient(Arguments& a) {
  const auto& forward = a.instance<Forward>("forward", "the result of rnn");
  const auto dy = a.tensor("dy");
  cudnn::RnnGradientOptions options;
  a.read("dh", options.dh);
  a.read("dc", options.dc);
  a.read("weights", options.weights);
  if (!forward.kept) {
    throw Error(ErrorCode::invalid_argument, "rnn_gradient: the forward call kept nothing; give it training=True");
  }
  a.include(forward.y);
  for (const Array& array : forward.kept->operands) {
    a.include(array);
  }

  nb::object results = a.run([&](const auto& call) {
    const cudnn::RnnGradients found = cudnn::rnn_gradient(forward.kept->result, dy, options, call);
    return Arguments::Results{found.dx, found.dh, found.dc,
                              found.dweights ? std::optional(found.dweights->space()) : std::nullopt};
  });
  if (!nb::isinstance<nb::tuple>(results)) {
    return results;  // An explanation.
  }
  const std::optional<Array> space = item(results, 3);
  return nb::cast(Gradients{nb::cast<Array>(results[0]), nb::cast<Array>(results[1]), item(results, 2),
                            space ? std::optional(Weights(forward.kept->network, *space)) : std::nullopt});
}

const Bindings rnn_bindings([](nb::module_& module) {
  // Copies, so that a tensor does not keep the whole result alive.
  constexpr auto copy = nb::rv_policy::copy;
  nb::class_<Forward>(module, "RnnResult", nb::is_final(), cudnn_doc::rnn_result)
      .def_ro("y", &Forward::y, copy, cudnn_doc::rnn_y)
      .def_ro("h", &Forward::h, copy, cudnn_doc::rnn_h)
      .def_ro("c", &Forward::c, copy, cudnn_doc::rnn_c);
  nb::class_<Gradients>(module, "RnnGradients", nb::is_final(), cudnn_doc::rnn_gradients)
      .def_ro("dx", &Gradients::dx, copy, cudnn_doc::rnn_dx)
      .def_ro("dh", &Gradients::dh, copy, cudnn_doc::rnn_dh)
      .def_ro("dc", &Gradients::dc, copy, cudnn_doc::rnn_dc)
      .def_ro("dweights", &Gradients::dweights, copy, cudnn_doc::rnn_dweights);
  define(module, "rnn", rnn);
  define(module, "rnn_gradient", rnn_gradient);
});

}  // namespace
}  // namespace restride::python
