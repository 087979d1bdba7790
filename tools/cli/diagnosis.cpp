#include "cli/diagnosis.hpp"

#include <fmt/core.h>

namespace restride::cli {
namespace {

using Findings = std::vector<Finding>;

constexpr int wanted_cudnn_major = 9;
constexpr int oldest_cudnn = 90100;

int cuda_major(int version) { return version / 1000; }
int cudnn_major(int version) { return version / 10000; }

void check_versions(const CudaInfo& cuda, Findings& findings) {
  const int runtime = cuda.runtime_version != 0 ? cuda.runtime_version : cuda.built_version;
  const std::string runtime_text = cuda_version_text(runtime);
  const std::string driver_text = cuda_version_text(cuda.driver_version);
  if (runtime != cuda.built_version) {
    findings.push_back({fmt::format("restride was compiled with CUDA {} and linked with the runtime of CUDA {}.",
                                    cuda_version_text(cuda.built_version), runtime_text),
                        "Two toolkits were mixed. Build in an empty folder, with only one of them on the PATH."});
  }
  if (cuda.driver_version == 0 || cuda.driver_version >= runtime) {
    return;
  }
  const bool same_major = cuda_major(cuda.driver_version) == cuda_major(runtime);
  findings.push_back(
      {fmt::format("The driver supports CUDA up to {}, and this build uses CUDA {}. {}", driver_text, runtime_text,
                   same_major ? "That works on a GPU that the build has machine code for, but not through PTX."
                              : "The driver is too old to run it."),
       fmt::format("{} the NVIDIA driver to one for CUDA {}, or rebuild with a toolkit of CUDA {} or older.",
                   same_major ? "Only if kernels fail to load: update" : "Update", runtime_text, driver_text)});
}

void check_gpus(const CudaInfo& cuda, Findings& findings) {
  for (const GpuInfo& gpu : cuda.gpus) {
    if (!gpu.has_kernels) {
      const bool dropped = gpu.compute_capability < 75 && cuda_major(cuda.built_version) >= 13;
      findings.push_back({fmt::format("This build has no kernels that {} (sm_{}) can run; it was compiled for {}.",
                                      gpu.name, gpu.compute_capability, cuda.architectures),
                          fmt::format("Rebuild with -DCMAKE_CUDA_ARCHITECTURES={}{}.", gpu.compute_capability,
                                      dropped ? " and a CUDA 12 toolkit, as CUDA 13 dropped GPUs before sm_75" : "")});
    }
  }
}

void check_cudnn(const CudaInfo& cuda, const CudnnInfo& cudnn, Findings& findings) {
  const std::string built = cudnn_version_text(cudnn.built_version);
  const std::string loaded = cudnn_version_text(cudnn.loaded_version);
  const std::string install =
      "Install cuDNN 9.1 or a later 9: with pip, restride's extra cudnn-cu12 or cudnn-cu13, but never both. If it is "
      "not found, name its libcudnn.so.9 in RESTRIDE_CUDNN_LIBRARY.";
  if (!cudnn.passed_over.empty()) {
    findings.push_back(
        {"The preferred cuDNN does not load: " + cudnn.passed_over + ".", "Mend or unset RESTRIDE_CUDNN_LIBRARY."});
  }
  if (cudnn.loaded_version == 0) {
    if (!cudnn.path.empty()) {
      findings.push_back({fmt::format("The cuDNN at {} is broken: {}. Its other libraries, such as libcudnn_graph, may "
                                      "be missing or of another version.",
                                      cudnn.path, cudnn.error),
                          install});
    } else if (cudnn.built_version != 0) {
      findings.push_back(
          {fmt::format("The cuDNN operations cannot run, as no cuDNN loads: {}.", cudnn.error), install});
    }
    return;
  }
  if (cudnn_major(cudnn.loaded_version) != wanted_cudnn_major) {
    findings.push_back({fmt::format("The cuDNN that loads is {}, and restride expects cuDNN 9.", loaded), install});
  } else if (cudnn.built_version != 0 && cudnn_major(cudnn.built_version) != wanted_cudnn_major) {
    findings.push_back({fmt::format("The build found the headers of cuDNN {}, and {} loads.", built, loaded),
                        "Build in an empty folder, with -DCUDNN_ROOT set to the folder of cuDNN 9."});
  } else if (cudnn.loaded_version < oldest_cudnn) {
    findings.push_back(
        {fmt::format("The cuDNN that loads from {} is {}, which is too old.", cudnn.path, loaded), install});
  }
  // cuDNN has a CUDA runtime of its own, so only the driver must suit it.
  const int cudnn_cuda = cuda_major(cudnn.cuda_version);
  if (cuda.driver_version != 0 && cudnn_cuda > cuda_major(cuda.driver_version)) {
    findings.push_back(
        {fmt::format("The cuDNN that loads is made for CUDA {}, and the driver supports CUDA up to {}.", cudnn_cuda,
                     cuda_version_text(cuda.driver_version)),
         fmt::format("Update the NVIDIA driver, or install cuDNN for CUDA {}.", cuda_major(cuda.driver_version))});
  }
}

}  // namespace

std::vector<Finding> diagnose(const CudaInfo& cuda, const CudnnInfo& cudnn) {
  Findings findings;
  if (!cuda.problem.empty()) {
    findings.push_back({"No GPU can be used: " + cuda.problem, ""});
  }
  if (cuda.built) {
    check_versions(cuda, findings);
    check_gpus(cuda, findings);
  }
  check_cudnn(cuda, cudnn, findings);
  return findings;
}

std::string cuda_version_text(int version) {
  return version == 0 ? "none" : fmt::format("{}.{}", cuda_major(version), version % 1000 / 10);
}

std::string cudnn_version_text(int version) {
  return version == 0 ? "none" : fmt::format("{}.{}.{}", cudnn_major(version), version % 10000 / 100, version % 100);
}

}  // namespace restride::cli
