// The exceptions are translated by `_core`, which is always imported first.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arguments.hpp"
#include "docstrings.hpp"

namespace restride::python {
namespace {

using namespace nb::literals;

void bind_explanations(nb::module_& module) {
  using cudnn::Explanation;
  using cudnn::Passage;
  nb::class_<Passage>(module, "Passage", nb::is_final(), cudnn_doc::passage)
      .def_ro("name", &Passage::name, cudnn_doc::passage_name)
      .def_prop_ro("copied", &Passage::copied, cudnn_doc::passage_copied)
      .def_ro("reason", &Passage::reason, cudnn_doc::passage_reason)
      .def_prop_ro(
          "order", [](const Passage& passage) { return passage.handed.memory_order().to_string(); },
          cudnn_doc::passage_order);
  nb::class_<Explanation>(module, "Explanation", nb::is_final(), cudnn_doc::explanation)
      .def_ro("operation", &Explanation::operation, cudnn_doc::operation)
      .def_ro("route", &Explanation::route, cudnn_doc::route)
      .def_ro("kernel", &Explanation::kernel, cudnn_doc::kernel)
      .def_ro("operands", &Explanation::operands, cudnn_doc::operands)
      .def_ro("pieces", &Explanation::pieces, cudnn_doc::pieces)
      .def_prop_ro("staged_count", &Explanation::staged_count, cudnn_doc::staged_count)
      .def("__repr__", &Explanation::to_string);
}

std::string path_bytes(nb::handle path) { return nb::bytes(nb::module_::import_("os").attr("fsencode")(path)).c_str(); }

void bind_library(nb::module_& module) {
  using cudnn::LibraryInfo;
  nb::class_<LibraryInfo>(module, "LibraryInfo", nb::is_final(), cudnn_doc::library_info_class)
      .def_ro("built_version", &LibraryInfo::built_version, cudnn_doc::built_version)
      .def_ro("loaded_version", &LibraryInfo::loaded_version, cudnn_doc::loaded_version)
      .def_prop_ro(
          "path",
          [](const LibraryInfo& info) {
            return nb::steal(PyUnicode_DecodeFSDefaultAndSize(info.path.data(), std::ssize(info.path)));
          },
          cudnn_doc::path);
  module.def("library_info", cudnn::library_info, cudnn_doc::library_info);
  module.def(
      "prefer_library", [](nb::handle path) { cudnn::prefer_library(path_bytes(path)); }, "path"_a,
      cudnn_doc::prefer_library);
  module.def(
      "use_measurement_cache",
      [](nb::handle path) { cudnn::use_measurement_cache(path.is_none() ? "" : path_bytes(path)); }, "path"_a.none(),
      cudnn_doc::use_measurement_cache);
}

void bind(nb::module_& module) {
  watch_interpreter();
  bind_explanations(module);
  bind_library(module);
  for (const Bindings::Function add : Bindings::all()) {
    add(module);
  }
}

}  // namespace
}  // namespace restride::python

NB_MODULE(_cudnn, module) { restride::python::bind(module); }  // NOLINT: the macro's names are Python's.
