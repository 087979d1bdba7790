#include "files/formats/nifti/nifti_format.hpp"

namespace restride::files::nifti {

const FileFormat format{
    .name = "nifti", .extensions = ".nii .nii.gz", .recognises = recognises, .missing = "libnifti2-dev"};

}  // namespace restride::files::nifti
