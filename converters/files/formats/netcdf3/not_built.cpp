#include "files/formats/netcdf3/netcdf3_format.hpp"

namespace restride::files::netcdf3 {

const FileFormat format{.name = "netcdf3", .recognises = recognises, .missing = "libnetcdf-dev"};

}  // namespace restride::files::netcdf3
