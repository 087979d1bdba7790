// The exceptions are translated by `_core`, which is always imported first.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arguments.hpp"

namespace restride::python {
namespace {

using namespace nb::literals;

void bind_explanations(nb::module_& module) {
  using cudnn::Explanation;
  using cudnn::Passage;
  nb::class_<Passage>(module, "Passage", nb::is_final(), "How one operand reaches cuDNN, or comes back from it.")
      .def_ro("name", &Passage::name)
      .def_prop_ro("copied", &Passage::copied)
      .def_ro("reason", &Passage::reason, "Why it is staged. Empty if it goes in directly.")
      .def_prop_ro(
          "order", [](const Passage& passage) { return passage.handed.memory_order().to_string(); },
          "The axes as they lie in memory for cuDNN, slowest first.");
  nb::class_<Explanation>(module, "Explanation", nb::is_final(), "What an operation does with its operands, and why.")
      .def_ro("operation", &Explanation::operation)
      .def_ro("route", &Explanation::route, "The layout that cuDNN works in.")
      .def_ro("kernel", &Explanation::kernel, "What does the arithmetic: cuDNN, or one of restride's own kernels.")
      .def_ro("operands", &Explanation::operands)
      .def_ro("pieces", &Explanation::pieces, "How many parts the batch is split into.")
      .def_prop_ro("staged_count", &Explanation::staged_count, "How many operands are staged.")
      .def("__repr__", &Explanation::to_string);
}

std::string path_bytes(nb::handle path) { return nb::bytes(nb::module_::import_("os").attr("fsencode")(path)).c_str(); }

void bind_library(nb::module_& module) {
  using cudnn::LibraryInfo;
  nb::class_<LibraryInfo>(module, "LibraryInfo", nb::is_final(), "Versions are 10000 * major + 100 * minor + patch.")
      .def_ro("built_version", &LibraryInfo::built_version)
      .def_ro("loaded_version", &LibraryInfo::loaded_version)
      .def_prop_ro("path", [](const LibraryInfo& info) {
        return nb::steal(PyUnicode_DecodeFSDefaultAndSize(info.path.data(), std::ssize(info.path)));
      });
  module.def("library_info", cudnn::library_info, "Loads cuDNN if no call has yet, and says which it is.");
  module.def(
      "prefer_library", [](nb::handle path) { cudnn::prefer_library(path_bytes(path)); }, "path"_a,
      "Names the libcudnn.so.9 to load if the process has none yet.");
  module.def(
      "use_measurement_cache",
      [](nb::handle path) { cudnn::use_measurement_cache(path.is_none() ? "" : path_bytes(path)); }, "path"_a.none(),
      "Names the file in which measure=True keeps its winners for later processes. None names no file.");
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
