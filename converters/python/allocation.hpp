#pragma once

#include "restride/context.hpp"
#include "streams.hpp"

namespace restride::python {

/// For a call on `stream` with arrays of `library`. GPU memory comes from PyTorch's or CuPy's own cache, where it
/// serves that library again once it is dropped. It belongs to the library's current stream. Needs the GIL, and the
/// context's allocator takes it.
[[nodiscard]] Context context_for(const Library& library, const HeldStream& stream, int threads = 0);

}  // namespace restride::python
