// The search for cuDNN. It is inline because `restride doctor` runs it too, even in a build without this library.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <string>

#ifndef RESTRIDE_CUDNN_BUILD_PATH
#define RESTRIDE_CUDNN_BUILD_PATH ""
#endif

namespace restride::cudnn {

constexpr const char* library_name = "libcudnn.so.9";

struct Search {
  void* handle = nullptr;
  std::string failure{};  ///< The loader's words on the first place that failed.
};

/// The preferred library until `prefer_library` names one, or nothing.
inline std::string library_from_environment() {
  const char* path = std::getenv("RESTRIDE_CUDNN_LIBRARY");  // NOLINT(concurrency-mt-unsafe): restride sets none.
  return path != nullptr ? path : "";
}

/// Opens the cuDNN that the process has, else `preferred`, else the system's, else the one that the build found.
/// Last comes cuDNN 8, only so that its version can be named.
inline Search search_library(const std::string& preferred) {
  Search search{.handle = ::dlopen(library_name, RTLD_LAZY | RTLD_NOLOAD)};
  for (const char* path : {preferred.c_str(), library_name, RESTRIDE_CUDNN_BUILD_PATH, "libcudnn.so.8"}) {
    if (search.handle == nullptr && *path != '\0') {
      search.handle = ::dlopen(path, RTLD_LAZY);
      if (search.handle == nullptr && search.failure.empty()) {
        search.failure = ::dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps the message per thread.
      }
    }
  }
  return search;
}

}  // namespace restride::cudnn
