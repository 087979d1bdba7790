#pragma once

#include "files/model/file_format.hpp"

namespace restride::files::matlab {

/// The .mat files of versions 5 to 7. Those of version 7.3 are HDF5.
///
/// It does without matio, which unpacks a compressed variable from its start for each part that is read: a variable
/// would have to fit in memory, or cost the square of its size.
extern const FileFormat format;

}  // namespace restride::files::matlab
