#include "restride/cudnn/transform.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include "arguments.hpp"

namespace restride::python {
namespace {

nb::object transform(Arguments& a) {
  const auto x = a.tensor("x");
  cudnn::TransformOptions options;
  if (const nb::handle given = a.take()) {
    std::map<char, std::pair<std::int64_t, std::int64_t>> margins;
    if (!nb::try_cast(given, margins)) {
      a.refuse("pad", given, R"(a dict of the counts before and after each axis, such as {"H": (1, 2)})");
    }
    for (const auto& [axis, counts] : margins) {
      options.pad.push_back({axis, counts.first, counts.second});
    }
  }
  a.read("fold", options.fold);
  a.read("unfold", options.unfold);
  a.read("engine", options.engine,
         {{"cudnn", cudnn::TransformEngine::cudnn}, {"restride", cudnn::TransformEngine::restride}});
  return a.run([&](const auto& call) { return cudnn::transform(x, options, call); });
}

const Bindings transform_bindings([](nb::module_& module) { define(module, "transform", transform); });

}  // namespace
}  // namespace restride::python
