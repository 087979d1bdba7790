#include "files/codecs/compressors.hpp"

namespace restride::files {

const Compressor zstd_library{.missing = "libzstd-dev"};

}  // namespace restride::files
