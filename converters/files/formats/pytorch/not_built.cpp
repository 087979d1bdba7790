#include "files/formats/pytorch/pytorch_format.hpp"

namespace restride::files::pytorch {

const FileFormat format{.name = "pytorch", .recognises = starts_as_checkpoint, .missing = "libzip-dev"};
const FileFormat sharded_format{
    .name = "pytorch-index",
    .recognises = [](const InputFile& file) { return file.path().ends_with(".bin.index.json"); },
    .missing = "libzip-dev"};

}  // namespace restride::files::pytorch
