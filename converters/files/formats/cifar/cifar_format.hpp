#pragma once

#include "files/model/file_format.hpp"

namespace restride::files::cifar {

/// The binary versions: records of one or two label bytes and a 3x32x32 image. They are only read.
extern const FileFormat format10;
extern const FileFormat format100;

}  // namespace restride::files::cifar
