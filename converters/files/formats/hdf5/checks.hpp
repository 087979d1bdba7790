#pragma once

#include "files/formats/hdf5/hdf5_reader.hpp"
#include "files/model/writer.hpp"

// What can be known before an HDF5 file is made. Each check throws, or returns warnings.
namespace restride::files::hdf5 {

/// For arrays from another format.
[[nodiscard]] std::vector<std::string> check_new_arrays(const WriteRequest& request);

[[nodiscard]] std::vector<std::string> check_replica(Hdf5Reader& source, const WriteRequest& request);

}  // namespace restride::files::hdf5
