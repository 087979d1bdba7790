#pragma once

#include "files/model/file_format.hpp"

namespace restride::files::safetensors {

/// One file of named tensors.
extern const FileFormat format;
/// An `index.json` and the shards that it lists, which lie beside it.
extern const FileFormat sharded_format;

}  // namespace restride::files::safetensors
