#include "cli/diagnosis.hpp"

#include <gtest/gtest.h>

namespace restride::cli {
namespace {

/// Each test spoils one thing on a healthy machine.
class Diagnosis : public testing::Test {
 protected:
  void expect_one(const std::string& problem, const std::string& remedy) const {
    const auto findings = diagnose(cuda, cudnn);
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_NE(findings[0].problem.find(problem), std::string::npos) << findings[0].problem;
    EXPECT_NE(findings[0].remedy.find(remedy), std::string::npos) << findings[0].remedy;
  }

  CudaInfo cuda{.built = true,
                .architectures = "80-real;90",
                .built_version = 13010,
                .runtime_version = 13010,
                .driver_version = 13020,
                .gpus = {{.name = "H100", .compute_capability = 90, .has_kernels = true}},
                .problem = ""};
  CudnnInfo cudnn{.built_version = 91201, .loaded_version = 91400, .cuda_version = 13000, .path = "/lib/libcudnn.so.9"};
};

TEST_F(Diagnosis, ANewerDriverAndANewerCudnnAreFine) { EXPECT_TRUE(diagnose(cuda, cudnn).empty()); }

TEST_F(Diagnosis, NoCudnnAtAllIsFine) { EXPECT_TRUE(diagnose(cuda, {.error = "not found"}).empty()); }

TEST_F(Diagnosis, CudnnOlderThanItsHeadersIsFine) {
  cudnn.loaded_version = 90100;
  EXPECT_TRUE(diagnose(cuda, cudnn).empty());
}

TEST_F(Diagnosis, AMissingDriverIsNotCalledOld) {
  cuda.driver_version = 0;
  cuda.runtime_version = 0;
  cuda.gpus.clear();
  cuda.problem = "install a driver";
  expect_one("install a driver", "");
}

TEST_F(Diagnosis, ABuildWithoutCudaHasNoVersionToMatch) {
  cuda = {};
  cuda.problem = "rebuild with CUDA";
  expect_one("rebuild with CUDA", "");
}

TEST_F(Diagnosis, DriverOfAnOlderMajor) {
  cuda.driver_version = 12040;
  cudnn = {};
  expect_one("up to 12.4, and this build uses CUDA 13.1. The driver is too old", "toolkit of CUDA 12.4 or older");
}

TEST_F(Diagnosis, DriverOfAnOlderMinor) {
  cuda.driver_version = 13000;
  expect_one("not through PTX", "Only if kernels fail to load");
}

TEST_F(Diagnosis, MixedToolkits) {
  cuda.runtime_version = 13000;
  expect_one("compiled with CUDA 13.1 and linked with the runtime of CUDA 13.0", "empty folder");
}

TEST_F(Diagnosis, GpuWithoutKernels) {
  cuda.gpus.push_back({.name = "T4", .compute_capability = 75});
  expect_one("T4 (sm_75)", "-DCMAKE_CUDA_ARCHITECTURES=75.");
}

TEST_F(Diagnosis, GpuThatTheToolkitDropped) {
  cuda.gpus = {{.name = "V100", .compute_capability = 70}};
  expect_one("V100 (sm_70)", "CUDA 12 toolkit");
}

TEST_F(Diagnosis, CudnnThatHasGone) {
  cudnn = {.built_version = 91201, .error = "no such file"};
  expect_one("no cuDNN loads: no such file", "RESTRIDE_CUDNN_LIBRARY");
}

TEST_F(Diagnosis, ANamedCudnnThatIsPassedOver) {
  cudnn.passed_over = "/mine/libcudnn.so.9: no such file";
  expect_one("/mine/libcudnn.so.9: no such file", "RESTRIDE_CUDNN_LIBRARY");
}

TEST_F(Diagnosis, BrokenCudnn) {
  cudnn.loaded_version = 0;
  expect_one("/lib/libcudnn.so.9 is broken", "cudnn-cu12 or cudnn-cu13");
}

TEST_F(Diagnosis, CudnnThatIsTooOld) {
  cudnn.loaded_version = 90000;
  expect_one("from /lib/libcudnn.so.9 is 9.0.0", "9.1 or a later 9");
}

TEST_F(Diagnosis, CudnnOfAnotherMajor) {
  cudnn.built_version = cudnn.loaded_version = 80907;
  expect_one("8.9.7", "Install cuDNN 9.1 or a later 9");
}

TEST_F(Diagnosis, HeadersOfAnotherMajor) {
  cudnn.built_version = 80907;
  expect_one("headers of cuDNN 8.9.7", "CUDNN_ROOT");
}

TEST_F(Diagnosis, CudnnForAnotherCudaIsFine) {
  cuda.built_version = cuda.runtime_version = 12090;
  EXPECT_TRUE(diagnose(cuda, cudnn).empty());
}

TEST_F(Diagnosis, CudnnTooNewForTheDriver) {
  cuda.built_version = cuda.runtime_version = cuda.driver_version = 12080;
  expect_one("made for CUDA 13", "Update the NVIDIA driver, or install cuDNN for CUDA 12.");
}

}  // namespace
}  // namespace restride::cli
