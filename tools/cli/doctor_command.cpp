#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/diagnosis.hpp"
#include "cli/wording.hpp"

namespace restride::cli {
namespace {

void print_row(std::string_view label, std::string_view value) { fmt::print("{:<14}{}\n", label, value); }

void print_formats() {
  std::vector<std::string> names;
  for (const files::FormatInfo& format : files::formats()) {
    names.push_back(format.name + (format.missing.empty() ? "" : " (not built: needs " + format.missing + ")"));
  }
  print_row("File formats", fmt::format("{}", fmt::join(names, ", ")));
}

void print_cuda(const CudaInfo& cuda) {
  print_row("CUDA runtime", cuda.built ? fmt::format("built against {}, loaded {}; architectures {}",
                                                     cuda_version_text(cuda.built_version),
                                                     cuda_version_text(cuda.runtime_version), cuda.architectures)
                                       : "none in this build");
  if (cuda.driver_version != 0) {
    print_row("CUDA driver", "supports CUDA up to " + cuda_version_text(cuda.driver_version));
  } else {
    print_row("CUDA driver", cuda.built ? "none" : "not checked");
  }
  if (cuda.gpus.empty()) {
    print_row("GPU", cuda.built ? "none" : "not checked");
  }
  int index = 0;
  for (const GpuInfo& gpu : cuda.gpus) {
    print_row(fmt::format("GPU {}", index++),
              fmt::format("{}, sm_{}, {}", gpu.name, gpu.compute_capability, size_text(gpu.memory_bytes)));
  }
}

void print_cudnn(const CudnnInfo& cudnn) {
  std::string text = fmt::format("built against {}, loaded {}", cudnn_version_text(cudnn.built_version),
                                 cudnn_version_text(cudnn.loaded_version));
  if (cudnn.loaded_version != 0) {
    text += fmt::format(" for CUDA {} from {}", cuda_version_text(cudnn.cuda_version), cudnn.path);
  }
  print_row("cuDNN", text);
}

}  // namespace

void run_doctor() {
  const CudnnInfo cudnn = probe_cudnn();
  const CpuInfo cpu = cpu_info();
  const CudaInfo cuda = cuda_info();

  print_row("restride", version());
  print_row("SIMD target", fmt::format("{} (available: {})", cpu.simd_target, fmt::join(cpu.simd_targets, ", ")));
  print_row("CPU threads", std::to_string(cpu.threads));
  print_row("DLPack", RESTRIDE_DLPACK_SUMMARY);
  print_formats();
  print_cuda(cuda);
  print_cudnn(cudnn);

  const std::vector<Finding> findings = diagnose(cuda, cudnn);
  for (const Finding& finding : findings) {
    fmt::print("\n* {}\n", finding.problem);
    if (!finding.remedy.empty()) {
      fmt::print("  {}\n", finding.remedy);
    }
  }
  fmt::print("\n{}\n", findings.empty() ? "No problems found." : "None of this affects conversion on the CPU.");
}

}  // namespace restride::cli
