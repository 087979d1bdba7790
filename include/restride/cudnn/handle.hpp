#pragma once

#include <memory>
#include <string>

#include "restride/device.hpp"

struct cudnnContext;  // NOLINT(readability-identifier-naming): what cuDNN's cudnnHandle_t points to.

namespace restride::cudnn {

/// A cuDNN handle, with the 4096 descriptors, plans and decisions that calls on it used last. Copies share all that.
/// Calls on one handle from several threads take turns. A call that is given no handle uses one of its thread's own.
class RESTRIDE_API Handle {
 public:
  explicit Handle(Device device = Device::cuda());
  /// Uses the caller's handle, which must outlive this one. A call puts the handle's stream back when it returns.
  [[nodiscard]] static Handle borrow(cudnnContext* handle, Device device = Device::cuda());

  [[nodiscard]] cudnnContext* get() const noexcept;
  [[nodiscard]] Device device() const noexcept;

 private:
  friend class Session;
  struct State;
  explicit Handle(std::shared_ptr<State> state) noexcept;

  std::shared_ptr<State> state_;
};

/// Versions are 10000 * major + 100 * minor + patch.
struct LibraryInfo {
  int built_version = 0;  ///< Of the headers that restride was compiled with.
  int loaded_version = 0;
  std::string path;
};

/// Loads cuDNN if no call has yet, which needs no GPU. Takes the one that the process has already loaded, else the
/// preferred one, else the system's, else the one that restride was built with. It must be 9.1 or a later 9. Throws
/// `unsupported`, naming the versions, if there is no cuDNN 9.
[[nodiscard]] RESTRIDE_API LibraryInfo library_info();

/// Names a libcudnn.so.9 to take before the system's. Until this is called, the variable
/// `RESTRIDE_CUDNN_LIBRARY` names it. It has no effect once cuDNN has been loaded.
RESTRIDE_API void prefer_library(const std::string& path);

/// Names the file in which calls that measure keep their winners, and look for those of earlier processes. It is
/// created if it is missing. An empty path names none. Until this is called, `RESTRIDE_CUDNN_CACHE` names the file.
/// Entries that are damaged, or are for another card or version, are ignored. Throws if the file cannot be opened.
///
/// An entry is for one problem, on one model of card, with one version of cuDNN and of restride. Processes may share
/// the file, since each only appends lines. Delete it to measure afresh.
RESTRIDE_API void use_measurement_cache(const std::string& path);

}  // namespace restride::cudnn
