#include "files/formats/hdf5/filters.hpp"

namespace restride::files::hdf5 {

bool register_lzf() noexcept { return false; }

}  // namespace restride::files::hdf5
