// The fused CUDA kernels' own code against the reference loop, on the CPU.
#include <sys/mman.h>

#include <cfenv>

#include "cpu/move/backend.hpp"
#include "cuda/fused/selection.hpp"
#include "cuda/fused_emulator.hpp"
#include "cuda/fused_kernel_cases.hpp"
#include "support/fused_reference.hpp"

namespace restride::testing {
namespace {

/// From a tensor's lowest byte to its highest.
std::span<std::byte> bytes_of(const Layout& layout, std::int64_t size, std::byte* first) {
  const std::int64_t count = layout.size() == 0 ? 0 : layout.max_offset() - layout.min_offset() + 1;
  return {first + layout.min_offset() * size, static_cast<std::size_t>(count * size)};
}

FusedPlan plan_of(const FusedCase& test) { return {test.source, test.from, test.destination, test.to, test.transform}; }

class FusedEmulation : public ::testing::Test {
 protected:
  void run(const FusedCase& test, std::byte* source, std::byte* destination) {
    memory.readable = bytes_of(test.source, test.from.size(), source);
    memory.writable = bytes_of(test.destination, test.to.size(), destination);
    memory.bytes_stored = memory.global_accesses = 0;
    // The kernels of plain copies have an emulation of their own.
    const auto copy = [&](const Plan& plan, const std::byte* from, std::byte* to) {
      cpu::copy(plan, from, to, 1);
      memory.bytes_stored += plan.bytes();
      ++memory.launches["copy"];
    };
    cuda::launch_fused(plan_of(test), source, destination, FusedEmulator{&memory}, copy, launch_elements);
    if (memory.bytes_stored != test.destination.stored_size() * test.to.size()) {
      throw std::logic_error("not each byte is written once");
    }
  }

  ::testing::AssertionResult check(const FusedCase& test) try {
    return check_fused(test, [&](const Buffer& from, const Buffer& to) { run(test, from.data(), to.data()); });
  } catch (const std::logic_error& error) {
    return ::testing::AssertionFailure() << error.what() << ", with " << test.to_string();
  }

  void check_all(const std::vector<FusedCase>& cases) {
    for (const FusedCase& test : cases) {
      ASSERT_TRUE(check(test));
    }
  }

  /// The names of the kernels that a case takes.
  std::string route(const FusedCase& test) {
    memory.launches.clear();
    EXPECT_TRUE(check(test));
    std::string names;
    for (const auto& [name, count] : memory.launches) {
      names += (names.empty() ? "" : ", ") + name;
    }
    return names;
  }

  CheckedMemory memory;
  std::int64_t launch_elements = cuda::max_launch_elements;
  /// With --gtest_shuffle, each run draws other cases.
  std::mt19937_64 random{GTEST_FLAG_GET(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed() + 1U : 1U};
  DType u8{"u8"};
  DType f16{"f16"};
};

TEST_F(FusedEmulation, EachUsualPairMatchesTheReferenceInEachKernel) {
  check_all(fused_kernel_cases());
  EXPECT_TRUE(memory.launches.contains("tile") && memory.launches.contains("pixels"));
}

TEST_F(FusedEmulation, RandomCasesMatchTheReference) {
  for (int trial = 0; trial < 3000; ++trial) {
    ASSERT_TRUE(check(random_fused_case(random, trial % 30 == 0 ? 1 << 17 : 1 << 12)));
  }
  for (const char* kernel : {"copy", "tile", "elements"}) {
    EXPECT_GT(memory.launches[kernel], 0) << kernel;
  }
}

TEST_F(FusedEmulation, RandomTransposesMatchTheReference) {
  for (int trial = 0; trial < 400; ++trial) {
    ASSERT_TRUE(check(random_transposed_case(random, trial % 20 == 0 ? 1 << 19 : 1 << 15)));
  }
  EXPECT_GT(memory.launches["tile"], 300);
}

TEST_F(FusedEmulation, PartsCutIntoSeveralLaunchesMatchTheReference) {
  launch_elements = 300;
  for (int trial = 0; trial < 500; ++trial) {
    ASSERT_TRUE(check(random_fused_case(random, 1 << 12)));
  }
}

TEST_F(FusedEmulation, ImagesMatchTheReference) {
  check_all(image_cases());
  check_all(image_cases(1195));  // Planes of whole vectors.
}

TEST_F(FusedEmulation, WindowsOfPixelsMatchTheReference) {
  for (const FusedCase& test : pixel_cases()) {
    ASSERT_EQ(route(test), "pixels") << test.to_string();
  }
}

TEST_F(FusedEmulation, ManyChannelsMatchTheReference) { check_all(many_channel_cases()); }

TEST_F(FusedEmulation, EverySmallPatternAndEveryTieAndLimitIsCast) {
  for (const DType from : number_types()) {
    check_all(cast_cases(from));
  }
  check_all(shifted_cast_cases());
}

TEST_F(FusedEmulation, TheReciprocalGivesTheBitsOfADivision) {
  for (int trial = 0; trial < 60; ++trial) {
    const FusedCase test = division_case(random, trial % 2 == 0 ? 24 : 4);
    ASSERT_TRUE(check(test));
    ASSERT_NE(cuda::SingleMap(plan_of(test).values(), 0, 128).division, cuda::SingleMap::Division::full);
  }
  for (int trial = 0; trial < 4; ++trial) {
    ASSERT_TRUE(check(division_case(random, 126)));
  }
}

TEST_F(FusedEmulation, TheReciprocalIgnoresTheCallersRoundingMode) {
  const ValueMap values = plan_of(division_case(random, 24)).values();
  std::fesetround(FE_UPWARD);
  const cuda::SingleMap map(values, 0, 128);
  std::fesetround(FE_TONEAREST);
  for (const cuda::SingleMap::Channel& channel : map.channels) {
    EXPECT_EQ(channel.reciprocal, 1 / channel.with.divisor);
  }
}

TEST_F(FusedEmulation, UsualConversionsTakeTheirOwnKernels) {
  const std::array<std::int64_t, 4> image{2, 3, 20, 24};
  const FusedCase to_planes = dense_case("NCHW@NHWC", u8, "NCHW", f16, image, true);
  EXPECT_EQ(route(to_planes), "pixels");
  EXPECT_EQ(route(with_flipped_channels(to_planes)), "pixels");
  EXPECT_EQ(route(dense_case("NCHW", u8, "NCHW", f16, {1, 3, 77, 79}, false)), "tile");
  EXPECT_EQ(route(dense_case("NCHW@NHWC", u8, "NCHW8c", f16, image, true)), "pixels");
  EXPECT_EQ(route(dense_case("NCHW", f16, "NCHW@NHWC", u8, {2, 3, 31, 33}, true)), "tile");
  EXPECT_EQ(route(dense_case("NCHW", u8, "NCHW4c", u8, image, false)), "tile");
  EXPECT_EQ(route(dense_case("NCHW", f16, "NCHW4c", f16, {2, 8, 5, 7}, false)), "copy");
  EXPECT_EQ(route(dense_case("NCHW", u8, "NCHW[N4]", u8, {8, 3, 5, 7}, false)), "copy");

  FusedCase more_planes = to_planes;
  more_planes.transform.pad = {{'C', 4}};
  more_planes.destination = Layout(Format("NCHW"), {2, 4, 20, 24});
  EXPECT_EQ(route(more_planes), "pixels, tile");
}

TEST_F(FusedEmulation, FullSizeTilesMoveMostlyWholeChunks) {
  for (const FusedCase& test : {dense_case("NCHW", DType("i16"), "NCHW@NHWC", DType("f64"), {1, 515, 31, 37}, false),
                                dense_case("NCHW@NHWC", DType("f32"), "NCHW", f16, {5, 256, 31, 33}, false),
                                dense_case("NCHW@NHWC", u8, "NCHW", DType("f64"), {5, 3, 331, 433}, true),
                                dense_case("NCHW@NHWC", u8, "NCHW8c", u8, {1, 3, 231, 233}, false)}) {
    ASSERT_TRUE(check(test));
    const std::int64_t bytes = test.source.size() * test.from.size() + memory.bytes_stored;
    EXPECT_GT(bytes / memory.global_accesses, 8) << test.to_string();
  }
}

TEST_F(FusedEmulation, OffsetsHave64Bits) {
  constexpr std::int64_t far = (std::int64_t{1} << 32) + 64;
  constexpr std::size_t size = 6 * far;
  void* const mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) {
    GTEST_SKIP() << "cannot reserve the address space";
  }
  const std::shared_ptr<void> owner(mapping, [](void* memory) { munmap(memory, size); });
  // The source's second image lies below its first, and the destination's above.
  std::byte* const source = static_cast<std::byte*>(mapping) + far;
  std::byte* const destination = source + far;
  for (const std::int64_t width : {48, 47, 1001}) {
    for (const bool backwards : {false, true}) {
      FusedCase test = dense_case("NCHW@NHWC", u8, "NCHW", f16, {2, 3, 1, width}, true);
      std::byte* const first = backwards ? source : source - far;
      test.source = Layout(test.source.axes(), test.source.extents(), {backwards ? -far : far, 1, 0, 3});
      for (std::byte* const image : {source, source - far}) {
        std::generate_n(image, 3 * width, [&] { return static_cast<std::byte>(random()); });
      }
      std::vector<std::byte> expected(12 * width);
      reference_convert(test, first, expected.data());
      test.destination = Layout(test.source.axes(), test.source.extents(), {far, width, 0, 1});
      run(test, first, destination);
      EXPECT_EQ(std::memcmp(destination, expected.data(), 6 * width), 0);
      EXPECT_EQ(std::memcmp(destination + 2 * far, expected.data() + 6 * width, 6 * width), 0);
    }
  }
  EXPECT_EQ(memory.launches, (std::map<std::string, int>{{"pixels", 2}, {"tile", 4}}));
}

TEST_F(FusedEmulation, PlainCopiesThatReverseChannelsMatchTheReference) {
  for (const CopyCase& test : channel_reversal_cases()) {
    ASSERT_TRUE(check_copy(test, [&](const Buffer& source, const Buffer& destination) {
      memory.readable = bytes_of(test.source, test.element_size, source.data());
      memory.writable = bytes_of(test.destination, test.element_size, destination.data());
      if (const cuda::Problem problem(test.plan(), source.data(), destination.data());
          cuda::reverses_channels(problem)) {
        cuda::launch_moves(cuda::as_piece(problem), FusedEmulator{&memory});
      }
    }));
  }
}

TEST(CheckedMemory, FindsWhatAGpuWouldNotForgive) {
  alignas(16) std::array<std::byte, 24> bytes{};
  CheckedMemory memory;
  memory.readable = bytes;
  memory.start_block(32);
  const CheckedWorker worker{0, &memory};
  EXPECT_THROW(std::ignore = worker.load<std::uint32_t>(&bytes[2]), std::logic_error);
  EXPECT_THROW(worker.prefetch(0, &bytes[16]), std::logic_error);
  EXPECT_THROW(worker.store(bytes.data(), 1), std::logic_error);
  EXPECT_THROW(worker.put(32, 1), std::logic_error);
  EXPECT_THROW(std::ignore = worker.get<int>(0), std::logic_error);
  worker.prefetch(0, bytes.data());
  EXPECT_THROW(std::ignore = worker.get<int>(0), std::logic_error);
  EXPECT_THROW(worker.put(0, 1), std::logic_error);
  EXPECT_THROW(memory.barrier(), std::logic_error);
}

}  // namespace
}  // namespace restride::testing
