#pragma once

#include <string>

namespace restride::cli {

/// Versions of cuDNN are 10000 * major + 100 * minor + patch, for every major, and 0 if there is none.
struct CudnnInfo {
  int built_version = 0;      ///< Of the headers that the build found.
  int loaded_version = 0;     ///< Of the library that the dynamic loader finds now.
  int cuda_version = 0;       ///< The CUDA that the loaded library was built for, in CUDA's form.
  std::string path{};         ///< Of the library, if one was found. With no `loaded_version`, it is broken.
  std::string error{};        ///< Why there is no `loaded_version`.
  std::string passed_over{};  ///< Why the preferred library did not load, if another did.
};

/// Loads cuDNN in a child process, because an incomplete installation aborts the process that calls it.
/// Call it before any thread is started.
[[nodiscard]] CudnnInfo probe_cudnn();

}  // namespace restride::cli
