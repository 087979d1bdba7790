#include "files/formats/npz/npz_format.hpp"

namespace restride::files::npz {
namespace {

[[noreturn]] void refuse(const std::string& action) {
  throw Error(ErrorCode::unsupported, "cannot " + action +
                                          ": this restride was built without libzip, which .npz files need; install "
                                          "libzip-dev, and build it again");
}

}  // namespace

const FileFormat format{
    .name = "npz",
    .extensions = ".npz",
    .recognises = is_zip,
    .open = [](const InputFile& file, const ReadOptions&) -> std::unique_ptr<Reader> { refuse("read " + file.path()); },
    .check = [](const WriteRequest& request) -> std::vector<std::string> { refuse("write " + request.path); },
    .create = [](OutputFile& file, const WriteRequest&) -> std::unique_ptr<Writer> { refuse("write " + file.path()); },
    .takes_type = true,
    .holds_many = true,
    .holds_column_major = true,
    .missing = "libzip-dev"};

}  // namespace restride::files::npz
