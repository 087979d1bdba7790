#pragma once

#include "files/model/file_format.hpp"

namespace restride::files::onnx {

/// The weights of an ONNX model: the initialisers of all its graphs, and its constants of several floating-point
/// values.
extern const FileFormat format;

}  // namespace restride::files::onnx
