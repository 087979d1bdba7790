#include "files/formats/keras/keras_format.hpp"

namespace restride::files::keras {

const FileFormat format{
    .name = "keras",
    .recognises =
        [](const InputFile& file) { return file.path().ends_with(".keras") && !first_zip_member(file).empty(); },
    .missing = "libzip-dev and libhdf5-dev"};

}  // namespace restride::files::keras
