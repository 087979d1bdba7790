#pragma once

#include <array>
#include <string_view>

// A target takes any bytes, and throws if restride breaks a promise on them. Refusing them with an `Error` breaks none.
// To add one, write its file, list it here, and give it a folder of that name in seeds/.
namespace restride::fuzz {

void dlpack_target(std::string_view input);
void format_target(std::string_view input);
void idx_target(std::string_view input);
void index_target(std::string_view input);
void matlab_target(std::string_view input);
void netcdf3_target(std::string_view input);
void nifti_target(std::string_view input);
void npy_target(std::string_view input);
void onnx_target(std::string_view input);
void pickle_target(std::string_view input);
void rule_target(std::string_view input);
void safetensors_target(std::string_view input);
void tiff_target(std::string_view input);
void zarr_target(std::string_view input);

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
};

inline constexpr std::array targets{
    Target{"dlpack", dlpack_target}, Target{"format", format_target}, Target{"idx", idx_target},
    Target{"index", index_target},   Target{"matlab", matlab_target}, Target{"netcdf3", netcdf3_target},
    Target{"nifti", nifti_target},   Target{"npy", npy_target},       Target{"onnx", onnx_target},
    Target{"pickle", pickle_target}, Target{"rule", rule_target},     Target{"safetensors", safetensors_target},
    Target{"tiff", tiff_target},     Target{"zarr", zarr_target},
};

}  // namespace restride::fuzz
