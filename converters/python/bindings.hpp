#pragma once

#include "storage.hpp"

// The parts of the module `_core` that have files of their own.
namespace restride::python {

/// What Python expects of a container: `len`, indexing and pickling.
void bind_container(nb::class_<Array>& tensor);
/// What `rearrange` and `contiguous` need.
void bind_one_line(nb::module_& module);
void bind_stack(nb::module_& module);

}  // namespace restride::python
