#pragma once

#include "files/model/file_format.hpp"

namespace restride::files::zarr {

/// Versions 2 and 3, in a local folder.
extern const FileFormat format;

}  // namespace restride::files::zarr
