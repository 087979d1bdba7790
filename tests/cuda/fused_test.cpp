#include <cstring>

#include "cuda/fused_kernel_cases.hpp"
#include "cuda/gpu_fixture.hpp"

namespace restride::testing {
namespace {

class GpuFused : public GpuTest {
 protected:
  /// Calls `use` with views of a copy of each buffer on the GPU. Whole buffers travel, so that stray writes are seen.
  template <class Use>
  ::testing::AssertionResult check_views(const FusedCase& test, const Use& use) try {
    return check_fused(test, [&](const Buffer& source, const Buffer& destination) {
      const auto read = upload(source);
      const auto written = upload(destination);
      use(TensorView(read.get() + source.first, test.from, test.source, Device::cuda()),
          TensorView(written.get() + destination.first, test.to, test.destination, Device::cuda()));
      must(cudaStreamSynchronize(stream));
      must(cudaMemcpy(destination.bytes.data(), written.get(), destination.bytes.size(), cudaMemcpyDefault));
    });
  } catch (const std::exception& error) {
    throw std::runtime_error(std::string(error.what()) + ", for " + test.to_string());
  }

  ::testing::AssertionResult check(const FusedCase& test) {
    return check_views(test, [&](const TensorView& source, const TensorView& destination) {
      source.copy_to(destination, context, test.transform);
    });
  }

  void check_all(const std::vector<FusedCase>& cases) {
    for (const FusedCase& test : cases) {
      ASSERT_TRUE(check(test));
    }
  }

  void check_random(unsigned seed, int count, std::int64_t max_elements) {
    std::mt19937_64 random(seed);
    for (int i = 0; i < count; ++i) {
      ASSERT_TRUE(check(random_fused_case(random, max_elements)));
    }
  }

 private:
  std::shared_ptr<std::byte> upload(const Buffer& buffer) {
    auto memory = device_bytes(buffer.bytes.size());
    must(cudaMemcpyAsync(memory.get(), buffer.bytes.data(), buffer.bytes.size(), cudaMemcpyDefault, stream));
    return memory;
  }
};

/// The subset that tools/gpu-check.sh also runs under compute-sanitizer.
using SanitizedFused = GpuFused;

TEST_F(SanitizedFused, ChosenCasesMatchTheReference) { check_all(fused_kernel_cases()); }
TEST_F(SanitizedFused, RandomCasesMatchTheReference) { check_random(1, 200, 1 << 12); }

TEST_F(SanitizedFused, RandomTransposesMatchTheReference) {
  std::mt19937_64 random(7);
  for (int trial = 0; trial < 60; ++trial) {
    ASSERT_TRUE(check(random_transposed_case(random, 1 << 13)));
  }
}

TEST_F(SanitizedFused, PlainCopiesReverseChannels) {
  for (const auto& [source, destination, size, source_shift, destination_shift] : channel_reversal_cases()) {
    const DType type = DType::opaque(size);
    ASSERT_TRUE(check({source, type, destination, type, {}, source_shift, destination_shift}));
  }
}

TEST_F(GpuFused, SmallRandomCasesMatchTheReference) { check_random(2, 3000, 1 << 14); }
TEST_F(GpuFused, LargeRandomCasesMatchTheReference) { check_random(3, 60, 1 << 22); }

TEST_F(GpuFused, RandomTransposesMatchTheReference) {
  std::mt19937_64 random(6);
  for (int trial = 0; trial < 300; ++trial) {
    ASSERT_TRUE(check(random_transposed_case(random, trial % 30 == 0 ? 1 << 22 : 1 << 15)));
  }
}

TEST_F(GpuFused, ManyChannelsMatchTheReference) { check_all(many_channel_cases()); }

TEST_F(GpuFused, ImagesMatchTheReference) {
  check_all(image_cases());
  check_all(image_cases(11995));
}

TEST_F(GpuFused, EverySmallPatternAndEveryTieAndLimitIsCast) {
  for (const DType from : number_types()) {
    check_all(cast_cases(from));
  }
  check_all(shifted_cast_cases());
}

TEST_F(GpuFused, TheReciprocalGivesTheBitsOfADivision) {
  std::mt19937_64 random(4);
  for (int trial = 0; trial < 300; ++trial) {
    ASSERT_TRUE(check(division_case(random, std::array{4, 24, 126}[trial % 3])));
  }
}

TEST_F(GpuFused, GivesTheBitsThatTheCpuDoes) {
  std::mt19937_64 random(5);
  for (const auto& [from, to] : usual_pairs()) {
    const FusedCase test = dense_case("NCHW@NHWC", from, "NCHW", to, {4, 3, 224, 232}, true);
    std::vector<std::uint64_t> bits(test.source.size());
    std::ranges::generate(bits, std::ref(random));
    const TensorView pixels(bits.data(), from, test.source);
    const Tensor expected = pixels.to("NCHW", {.transform = test.transform});
    const Tensor actual = pixels.to("NCHW", {.device = Device::cuda(), .transform = test.transform})
                              .to("NCHW", {.device = Device::cpu()});
    EXPECT_EQ(std::memcmp(actual.data(), expected.data(), expected.bytes()), 0) << test.to_string();
  }
}

TEST_F(GpuFused, ACapturedConversionOutlivesItsCoefficients) {
  std::vector<FusedCase> cases = many_channel_cases();
  cases.push_back(dense_case("NCHW@NHWC", DType("u8"), "NCHW", DType("f16"), {2, 3, 27, 40}, true));
  cases.push_back(dense_case("NCHW", DType("u8"), "NCHW4c", DType("u8"), {2, 7, 27, 40}, false));
  for (const FusedCase& test : cases) {
    ASSERT_TRUE(check_views(test, [&](const TensorView& source, const TensorView& destination) {
      cudaGraph_t graph = nullptr;
      must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
      source.copy_to(destination, context, Transform(test.transform));
      must(cudaStreamEndCapture(stream, &graph));
      cudaGraphExec_t replay = nullptr;
      must(cudaGraphInstantiate(&replay, graph, 0));
      must(cudaGraphLaunch(replay, stream));
      must(cudaStreamSynchronize(stream));
      cudaGraphExecDestroy(replay);
      cudaGraphDestroy(graph);
    }));
  }
}

}  // namespace
}  // namespace restride::testing
