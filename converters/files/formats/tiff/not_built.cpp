#include "files/formats/tiff/tiff_format.hpp"

namespace restride::files::tiff {

const FileFormat format{
    .name = "tiff", .extensions = ".tif .tiff", .recognises = recognises, .missing = "libtiff-dev and libpugixml-dev"};

}  // namespace restride::files::tiff
