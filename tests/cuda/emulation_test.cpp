// Runs the CUDA kernels' own code on the CPU, thread by thread and phase by phase.

#include <algorithm>
#include <map>
#include <string>

#include "cuda/kernel_cases.hpp"
#include "cuda/move/selection.hpp"
#include "support/kernel_emulator.hpp"

namespace restride::cuda {
namespace {

using testing::Buffer;
using testing::CopyCase;

struct Emulator {
  std::map<std::string, int>* launches;

  template <class Kernel>
  void operator()(const Kernel& kernel) const {
    static_assert(sizeof(Kernel) <= 4096, "a kernel's parameters take at most 4 KiB");
    ASSERT_LE(kernel.shared_bytes, 48U << 10);
    ++(*launches)[Kernel::name];
    constexpr std::size_t guard = 64;
    std::vector<Vector<16>> memory((kernel.shared_bytes + guard) / 16 + 1);
    const std::span shared = std::as_writable_bytes(std::span(memory));
    for (std::uint32_t block = 0; block < kernel.blocks; ++block) {
      std::ranges::fill(shared, std::byte{0xcd});
      testing::emulate_block(kernel, block, shared.data());
      ASSERT_EQ(std::ranges::count(shared.subspan(kernel.shared_bytes, guard), std::byte{0xcd}), guard);
    }
  }
};

class Emulation : public ::testing::Test {
 protected:
  ::testing::AssertionResult check(const CopyCase& test, std::int64_t launch_bytes = max_launch_bytes) {
    return check_copy(test, [&](const Buffer& source, const Buffer& destination) {
      launch_kernels(Problem(test.plan(), source.data(), destination.data()), Emulator{&launches}, launch_bytes);
    });
  }

  std::map<std::string, int> launches;
};

TEST_F(Emulation, ChosenCasesMatchTheReference) {
  for (const CopyCase& test : testing::kernel_cases()) {
    ASSERT_TRUE(check(test));
  }
  EXPECT_EQ(launches.size(), 5U);
}

TEST_F(Emulation, RandomCasesMatchTheReference) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 3000; ++i) {
    ASSERT_TRUE(check(testing::random_case(random, 1 << 16)));
  }
  for (const char* kernel : {"direct", "split", "interleave", "tiled", "box"}) {
    EXPECT_GT(launches[kernel], 0) << kernel;
  }
}

TEST_F(Emulation, FullSizeBoxesMatchTheReference) {
  for (const CopyCase& test :
       {testing::transpose_case({4301, 4407}, {1, 0}, 1), testing::transpose_case({85, 49, 2048}, {0, 2, 1}, 2),
        testing::transpose_case({111, 224, 232, 3}, {0, 2, 1, 3}, 1),
        testing::transpose_case({290000, 3, 5}, {0, 2, 1}, 4)}) {
    ASSERT_TRUE(check(test));
  }
}

TEST_F(Emulation, CopiesCutIntoSeveralLaunchesMatchTheReference) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 500; ++i) {
    ASSERT_TRUE(check(testing::random_case(random, 1 << 16), 4096));
  }
}

TEST(Divisor, IsExactBelowTwoToThe31) {
  std::mt19937_64 random(3);
  constexpr std::uint32_t top = (1U << 31) - 1;
  for (int i = 0; i < 100000; ++i) {
    const std::uint32_t value = 1 + (random() % top >> random() % 31);
    const Divisor divisor(value);
    for (const std::uint32_t dividend :
         {0U, value - 1, value, top / value * value - 1, top, top & std::uint32_t(random())}) {
      ASSERT_EQ(divisor.divide(dividend), dividend / value) << dividend << " / " << value;
    }
  }
}

TEST(SmallDivisor, IsExactBelowItsLimit) {
  constexpr std::uint32_t top = SmallDivisor::limit - 1;
  for (std::uint32_t value = 1; value <= top; ++value) {
    const SmallDivisor divisor(value);
    for (const std::uint32_t dividend : {0U, value - 1, value, (top / value * value) - 1, top / value * value, top}) {
      ASSERT_EQ(divisor.divide(dividend), dividend / value) << dividend << " / " << value;
    }
  }
}

}  // namespace
}  // namespace restride::cuda
