// Where cuDNN is looked for. `restride doctor` follows the same search, without linking this library.
#pragma once

#include <array>

#ifndef RESTRIDE_CUDNN_BUILD_PATH
#define RESTRIDE_CUDNN_BUILD_PATH ""
#endif

namespace restride::cudnn {

constexpr const char* library_name = "libcudnn.so.9";
/// The one that the build found, which may be empty, and then an old one, only so that its version can be named.
constexpr std::array<const char*, 2> fallback_libraries{RESTRIDE_CUDNN_BUILD_PATH, "libcudnn.so.8"};

}  // namespace restride::cudnn
