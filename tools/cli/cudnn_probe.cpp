#include "cli/cudnn_probe.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>

#include "cudnn/runtime/search.hpp"

#ifdef RESTRIDE_CUDNN_VERSION_HEADER
#include RESTRIDE_CUDNN_VERSION_HEADER
#endif

namespace restride::cli {
namespace {

#ifdef CUDNN_MAJOR
constexpr int built_version = (CUDNN_MAJOR * 10000) + (CUDNN_MINOR * 100) + CUDNN_PATCHLEVEL;
#else
constexpr int built_version = 0;
#endif

using Text = std::array<char, 4096>;

/// What the child leaves in shared memory, which starts as zeros.
struct Findings {
  int version;
  int cuda_version;
  Text path;
  Text error;
  Text passed_over;
};

void store(Text& text, const char* value) {
  text.at(std::string_view(value != nullptr ? value : "").copy(text.data(), text.size() - 1)) = '\0';
}

void examine(Findings& findings) {
  const std::string preferred = cudnn::library_from_environment();
  const auto [library, failure] = cudnn::search_library(preferred);
  if (library == nullptr) {
    store(findings.error, failure.c_str());
    return;
  }
  void* version = ::dlsym(library, "cudnnGetVersion");
  void* cuda_version = ::dlsym(library, "cudnnGetCudartVersion");
  const link_map* origin = nullptr;
  store(findings.path,
        ::dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&origin)) == 0 ? origin->l_name : "libcudnn");
  store(findings.passed_over, preferred.empty() ? "" : failure.c_str());
  store(findings.error, "it crashes or fails when asked for its version");
  if (version == nullptr || cuda_version == nullptr) {
    return;
  }
  using Query = std::size_t (*)();
  findings.cuda_version = static_cast<int>(reinterpret_cast<Query>(cuda_version)());
  const auto number = static_cast<int>(reinterpret_cast<Query>(version)());
  // Before cuDNN 9, the major version counted thousands.
  findings.version = number < 10000 ? (number / 1000 * 10000) + (number % 1000) : number;
}

}  // namespace

CudnnInfo probe_cudnn() {
  CudnnInfo info{.built_version = built_version, .error = "no process could be started to load it"};
  void* memory = ::mmap(nullptr, sizeof(Findings), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    return info;
  }
  const std::shared_ptr<Findings> findings(static_cast<Findings*>(memory),
                                           [](Findings* mapped) { ::munmap(mapped, sizeof(Findings)); });
  const pid_t child = ::fork();
  if (child == 0) {
    const rlimit no_core_dump{};
    ::setrlimit(RLIMIT_CORE, &no_core_dump);
    examine(*findings);
    ::_exit(0);
  }
  if (child > 0) {
    ::waitpid(child, nullptr, 0);
    info.loaded_version = findings->version;
    info.cuda_version = findings->cuda_version;
    info.path = findings->path.data();
    info.passed_over = findings->passed_over.data();
    info.error = findings->version == 0 ? findings->error.data() : "";
  }
  return info;
}

}  // namespace restride::cli
