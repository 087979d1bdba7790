#include "files/formats/hdf5/hdf5_format.hpp"

namespace restride::files::hdf5 {
namespace {

Error not_built(const std::string& action) {
  return {ErrorCode::unsupported,
          "cannot " + action + ": this restride was built without HDF5; install libhdf5-dev, and build it again"};
}

std::unique_ptr<Reader> open(const InputFile& file, const ReadOptions& /*options*/) {
  throw not_built("read " + file.path());
}

std::vector<std::string> check(const WriteRequest& request) { throw not_built("write " + request.path); }

std::unique_ptr<Writer> create(OutputFile& file, const WriteRequest& /*request*/) {
  throw not_built("write " + file.path());
}

}  // namespace

const FileFormat format{.name = "hdf5",
                        .extensions = ".h5 .hdf5",
                        .recognises = recognises,
                        .open = open,
                        .check = check,
                        .create = create,
                        .holds_many = true,
                        .holds_layout = true,
                        .missing = "libhdf5-dev"};

}  // namespace restride::files::hdf5
