#include "files/codecs/compressors.hpp"

namespace restride::files {

const Compressor blosc_library{.missing = "libblosc-dev"};

}  // namespace restride::files
