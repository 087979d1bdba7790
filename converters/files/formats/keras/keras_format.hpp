#pragma once

#include "files/model/file_format.hpp"

namespace restride::files::keras {

/// Keras 3's .keras: a zip archive whose weights are an HDF5 file within it.
extern const FileFormat format;

}  // namespace restride::files::keras
