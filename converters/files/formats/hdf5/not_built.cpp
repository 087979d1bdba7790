#include "files/formats/hdf5/hdf5_format.hpp"

namespace restride::files::hdf5 {

const FileFormat format{
    .name = "hdf5", .extensions = ".h5 .hdf5", .recognises = recognises, .holds_many = true, .missing = "libhdf5-dev"};
const FileFormat netcdf_format{
    .name = "netcdf", .extensions = ".nc .nc4", .recognises = recognises, .holds_many = true, .missing = "libhdf5-dev"};

}  // namespace restride::files::hdf5
