#pragma once

#include "files/model/file_format.hpp"

namespace restride::files::netcdf3 {

/// The classic format, and its kin with 64-bit offsets and 64-bit data. netCDF-4 is in the folder of HDF5.
extern const FileFormat format;

[[nodiscard]] inline bool recognises(const InputFile& file) {
  const std::string head = file.peek(0, 4);
  return head == "CDF\x01" || head == "CDF\x02" || head == "CDF\x05";
}

/// Throws unless all that the header promises lies in the file. netCDF's library reads zeros past the end of a file,
/// and allocates by whatever counts it finds.
void check_header(const InputFile& file);

}  // namespace restride::files::netcdf3
