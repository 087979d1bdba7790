#pragma once

#include "files/model/file_format.hpp"

namespace restride::files::npy {

/// NumPy's file of one array.
extern const FileFormat format;

}  // namespace restride::files::npy
