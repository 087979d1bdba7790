#include "cudnn/runtime/library.hpp"

#include <dlfcn.h>

#include <array>
#include <mutex>
#include <optional>

#include "cudnn/runtime/search.hpp"
#include "layout/message.hpp"
#include "restride/cudnn/handle.hpp"

namespace restride::cudnn {
namespace {

struct Library {
  void* handle;
  LibraryInfo info;
};

struct Loader {
  std::mutex mutex;
  std::string preferred = library_from_environment();
  std::optional<Library> library;
};

Loader& loader() {
  static auto& instance = *new Loader;  // Never destroyed: descriptors may outlive main.
  return instance;
}

std::string version_text(int version) {
  // Before cuDNN 9, the major version counted thousands.
  const int unit = version < 10000 ? 1000 : 10000;
  return concat(version / unit, '.', version % unit / 100, '.', version % 100);
}

Library identify(void* handle) {
  void* get_version = ::dlsym(handle, "cudnnGetVersion");
  Dl_info origin{};
  const bool named = get_version != nullptr && ::dladdr(get_version, &origin) != 0;
  const int version = named ? static_cast<int>(reinterpret_cast<std::size_t (*)()>(get_version)()) : 0;
  return {handle, {CUDNN_VERSION, version, named ? origin.dli_fname : library_name}};
}

[[noreturn]] void refuse(const std::string& finding) {
  fail(ErrorCode::unsupported, "cannot use cuDNN: restride was built with cuDNN ", version_text(CUDNN_VERSION),
       " and runs with any 9.x, but ", finding,
       "; install cuDNN 9 (for Python, the extra cudnn-cu12 or cudnn-cu13), or name its libcudnn.so.9 in "
       "RESTRIDE_CUDNN_LIBRARY. `restride doctor` checks an installation");
}

Library load(const std::string& preferred) {
  const auto [handle, failure] = search_library(preferred);
  if (handle == nullptr) {
    refuse(concat("none could be loaded (", failure, ')'));
  }
  Library library = identify(handle);
  if (library.info.loaded_version / 10000 != CUDNN_MAJOR) {
    ::dlclose(handle);
    refuse(concat(library.info.path, " is version ", version_text(library.info.loaded_version)));
  }
  return library;
}

const Library& library() {
  Loader& state = loader();
  const std::scoped_lock lock(state.mutex);
  if (!state.library) {
    state.library = load(state.preferred);
  }
  return *state.library;
}

ErrorCode code_of(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
      status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) {
    return ErrorCode::out_of_memory;
  }
  switch (CUDNN_STATUS_CATEGORY(status)) {
    case CUDNN_STATUS_BAD_PARAM:
      return ErrorCode::invalid_argument;
    case CUDNN_STATUS_NOT_SUPPORTED:
      return ErrorCode::unsupported;
    default:
      return ErrorCode::device;
  }
}

}  // namespace

LibraryInfo library_info() { return library().info; }

void prefer_library(const std::string& path) {
  const std::scoped_lock lock(loader().mutex);
  loader().preferred = path;
}

void* find_function(const char* name) {
  const Library& loaded = library();
  void* function = ::dlsym(loaded.handle, name);
  if (function == nullptr) {
    refuse(concat(loaded.info.path, ", version ", version_text(loaded.info.loaded_version), ", has no ", name));
  }
  return function;
}

void check(cudnnStatus_t status, std::string_view function) {
  if (status == CUDNN_STATUS_SUCCESS) {
    return;
  }
  std::array<char, 1024> buffer{};
  RESTRIDE_CUDNN_FUNCTION(cudnnGetLastErrorString)(buffer.data(), buffer.size() - 1);
  std::string_view detail = buffer.data();
  detail = detail.substr(0, detail.find_last_not_of(" \n") + 1);
  const LibraryInfo& info = library().info;
  constexpr int sublibrary_loading_failed = 1008;  // The headers of 9.1 have no name for it.
  const bool broken = status == CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH || status == sublibrary_loading_failed;
  fail(code_of(status), function, " of cuDNN ", version_text(info.loaded_version), " returned ",
       RESTRIDE_CUDNN_FUNCTION(cudnnGetErrorString)(status), detail.empty() ? "" : concat(" (", detail, ')'),
       broken ? concat("; the libraries that ", info.path, " loads are missing or of another version") : "");
}

}  // namespace restride::cudnn
