#pragma once

#include "files/model/file_format.hpp"

namespace restride::files::idx {

/// MNIST's file of one big-endian array, gzipped or not. It is only read.
extern const FileFormat format;

}  // namespace restride::files::idx
