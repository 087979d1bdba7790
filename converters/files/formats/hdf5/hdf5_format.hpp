#pragma once

#include <cstdint>

#include "files/io/input_file.hpp"
#include "files/model/file_format.hpp"

namespace restride::files::hdf5 {

/// HDF5, and the formats that are HDF5 behind a user block: MATLAB 7.3, JLD and JLD2.
extern const FileFormat format;
/// netCDF-4, which is HDF5 that keeps to some rules. An input is always read as HDF5.
extern const FileFormat netcdf_format;

/// For a file within an archive. `rest` is what else that holds, as in `Contents::extras`.
[[nodiscard]] std::unique_ptr<Reader> open_within(const InputFile& file, const ReadOptions& options, std::string rest);

/// Where the superblock starts, after a user block of 0, 512, 1024, 2048, ... bytes. -1 if this is no HDF5 file.
[[nodiscard]] inline std::int64_t superblock_offset(const InputFile& file) {
  for (std::int64_t offset = 0; offset < file.size(); offset = offset == 0 ? 512 : offset * 2) {
    if (file.peek(offset, 8) == "\x89HDF\r\n\x1a\n") {
      return offset;
    }
  }
  return -1;
}

[[nodiscard]] inline bool recognises(const InputFile& file) { return superblock_offset(file) >= 0; }

}  // namespace restride::files::hdf5
