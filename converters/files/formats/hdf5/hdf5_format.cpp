#include "files/formats/hdf5/hdf5_format.hpp"

#include "files/formats/hdf5/checks.hpp"
#include "files/formats/hdf5/hdf5_reader.hpp"
#include "files/formats/hdf5/hdf5_writer.hpp"

namespace restride::files::hdf5 {
namespace {

std::unique_ptr<Reader> open(const InputFile& file, const ReadOptions& options) {
  return std::make_unique<Hdf5Reader>(file, options);
}

}  // namespace

const FileFormat format{.name = "hdf5",
                        .extensions = ".h5 .hdf5",
                        .recognises = recognises,
                        .open = open,
                        .check = check_request,
                        .create = create_writer,
                        .holds_many = true,
                        .holds_layout = true,
                        .stored_name = path_for};

}  // namespace restride::files::hdf5
