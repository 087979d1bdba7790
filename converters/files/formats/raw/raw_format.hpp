#pragma once

#include "files/model/file_format.hpp"

namespace restride::files::raw {

/// The elements of one array and nothing else. The user states their type and shape.
extern const FileFormat format;

}  // namespace restride::files::raw
