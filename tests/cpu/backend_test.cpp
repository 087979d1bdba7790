// Every kernel against the reference loop, on every instruction set that this machine has.
#include "cpu/move/backend.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <set>
#include <vector>

#include "cpu/every_target.hpp"
#include "cpu/move/kernels.hpp"
#include "cpu/move/tiling.hpp"
#include "cpu/schedules.hpp"
#include "restride/system.hpp"
#include "support/copy_case.hpp"

namespace restride::testing {
namespace {

using cpu::Caching;
using cpu::Kernel;
using cpu::Schedule;

::testing::AssertionResult check(const CopyCase& test, Schedule schedule) {
  const auto copy = [&](const Buffer& source, const Buffer& destination) {
    cpu::copy(test.plan(), source.data(), destination.data(), schedule);
  };
  return check_copy(test, copy) << "\non " << schedule.threads << " threads, caching "
                                << static_cast<int>(schedule.caching);
}

/// Pages that fault when touched, on both sides of at least `bytes` that do not.
class FencedMemory {
 public:
  explicit FencedMemory(std::size_t bytes) : size_((bytes + page_ - 1) / page_ * page_) {
    void* mapping = mmap(nullptr, size_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    begin_ = static_cast<std::byte*>(mapping) + page_;
    if (mapping == MAP_FAILED || mprotect(begin_, size_, PROT_READ | PROT_WRITE) != 0) {
      throw std::bad_alloc();
    }
  }
  FencedMemory(const FencedMemory&) = delete;
  FencedMemory& operator=(const FencedMemory&) = delete;
  ~FencedMemory() { munmap(begin_ - page_, size_ + 2 * page_); }

  [[nodiscard]] std::byte* begin() const { return begin_; }
  [[nodiscard]] std::byte* end() const { return begin_ + size_; }

 private:
  std::size_t page_ = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::size_t size_;
  std::byte* begin_ = nullptr;
};

using CpuKernels = EveryTarget;

INSTANTIATE_TEST_SUITE_P(Targets, CpuKernels, ::testing::ValuesIn(cpu_info().simd_targets),
                         [](const auto& target) { return target.param; });

TEST_P(CpuKernels, MatchTheReferenceOnRandomLayouts) {
  std::mt19937_64 random(1);
  std::set<Family> families;
  std::set<Kernel> kernels;
  for (std::size_t trial = 0; trial < 1200; ++trial) {
    const CopyCase test = random_case(random, trial % 25 == 0 ? 1 << 20 : 1 << 16);
    const Schedule schedule = schedules[trial % schedules.size()];
    ASSERT_TRUE(check(test, schedule));
    families.insert(test.plan().family());
    const cpu::Tiling tiling(test.plan(), schedule.caching, false);
    kernels.insert(tiling.tile(cpu::Odometer(tiling.grid())).kernel);
  }
  EXPECT_EQ(families, (std::set{Family::contiguous, Family::rows, Family::narrow, Family::tiled, Family::generic}));
  const std::set all{Kernel::elements,   Kernel::transpose, Kernel::short_rows, Kernel::triples,
                     Kernel::interleave, Kernel::split,     Kernel::shuffle};
  EXPECT_EQ(kernels, cpu::has_vector_kernels() ? all : std::set{Kernel::elements});
}

TEST_P(CpuKernels, InterleaveAndSplitAnyNumberOfChannels) {
  for (const int size : {1, 2, 3, 4, 8, 16}) {
    for (std::int64_t channels = 2; channels <= 18; ++channels) {
      for (const std::int64_t pixels : {19, 149}) {
        for (const Caching caching : {Caching::cached, Caching::streamed}) {
          ASSERT_TRUE(check(transpose_case({23, channels, pixels}, {0, 2, 1}, size), {1, caching}));
          ASSERT_TRUE(check(transpose_case({23, pixels, channels}, {0, 2, 1}, size), {1, caching}));
        }
      }
    }
  }
}

TEST_P(CpuKernels, FollowFlippedAndSteppedInnerAxes) {
  std::size_t trial = 0;
  for (const int size : {1, 2, 3, 4, 8}) {
    for (const std::int64_t channels : {2, 3, 4, 5}) {
      const Layout image(Format("HWC"), {13, 139, channels});
      const Layout planes(Format("HWC@CHW"), image.extents());
      for (const Layout& view : {image.flip('C').layout, image.flip('W').layout, planes.flip('W').layout,
                                 image.slice('C', {.stop = -1}).layout, image.slice('W', {.step = 2}).layout,
                                 planes.slice('W', {.step = -3}).layout}) {
        for (const char* format : {"HWC", "HWC@CHW"}) {
          ASSERT_TRUE(check({view, Layout(Format(format), view.extents()), size}, schedules[trial++ % 3]));
        }
        ++trial;
      }
      ++trial;
    }
  }
}

TEST_P(CpuKernels, ReverseChannelsWithVectors) {
  for (const int size : {1, 2, 4}) {
    const Layout image(Format("HWC"), {37, 139, 3});
    const cpu::Tiling tiling(Plan(image.flip('C').layout, image, size), Caching::cached, false);
    EXPECT_EQ(tiling.tile(cpu::Odometer(tiling.grid())).kernel,
              cpu::has_vector_kernels() ? Kernel::shuffle : Kernel::elements);
  }
}

TEST_P(CpuKernels, TransposeTinyMatrices) {
  for (const int size : {1, 2, 4, 8}) {
    for (std::int64_t rows = 2; rows <= 17; ++rows) {
      for (const std::int64_t columns : {2, 3, 5, 8, 13, 20}) {
        ASSERT_TRUE(check(transpose_case({43, rows, columns}, {0, 2, 1}, size), schedules[rows % 2]));
        ASSERT_TRUE(check(transpose_case({rows, 3, columns, 21}, {1, 3, 2, 0}, size), schedules[columns % 2]));
      }
    }
  }
}

TEST(CpuBackend, KeepsTheTilingsOfSimilarCopiesApart) {
  // They differ only in the run or in one stride, and there are more of them than a thread remembers.
  std::vector<CopyCase> tests;
  for (std::int64_t gap = 0; gap < 5; ++gap) {
    for (const std::int64_t size : {1, 2}) {
      const Layout source("HW", {23, 31}, {(31 + gap) * 4 / size, 4 / size});
      tests.push_back({source, Layout("HW", {23, 31}, {4 / size, 96 / size}), size});
      tests.push_back({source, Layout("HW", {23, 31}, {4 / size, 100 / size}), size});
    }
  }
  std::mt19937_64 random(4);
  for (int trial = 0; trial < 200; ++trial) {
    ASSERT_TRUE(check(tests[random() % tests.size()], {}));
  }
}

TEST_P(CpuKernels, MoveRunsOfAnySize) {
  for (int size = 1; size <= 130; ++size) {
    ASSERT_TRUE(check(transpose_case({21, 14}, {1, 0}, size), schedules[size % 2]));
    ASSERT_TRUE(check(transpose_case({9 + size % 7, 11}, {1, 0}, size), {}));
  }
  for (const Schedule schedule : schedules) {
    for (const int size : {255, 256, 257, 320, 4099}) {
      ASSERT_TRUE(check(transpose_case({7, 5}, {1, 0}, size), schedule));
    }
  }
}

TEST_P(CpuKernels, StreamManyTilesToAnyAlignment) {
  for (CopyCase test : {transpose_case({1031, 397}, {1, 0}, 1), transpose_case({3, 512, 49}, {0, 2, 1}, 4),
                        transpose_case({290, 301, 3}, {1, 0, 2}, 1), transpose_case({5, 3, 9001}, {0, 2, 1}, 2),
                        transpose_case({2048, 640}, {1, 0}, 2), transpose_case({130, 9, 37, 3}, {3, 2, 1, 0}, 2)}) {
    for (const int shift : {0, 1, 16, 63}) {
      test.destination_shift = shift;
      test.source_shift = shift / 2;
      ASSERT_TRUE(check(test, {1 + shift % 2, Caching::streamed}));
    }
  }
}

TEST_P(CpuKernels, ReadNothingOutsideTheSource) {
  std::mt19937_64 random(2);
  for (std::size_t trial = 0; trial < 400; ++trial) {
    CopyCase test = random_case(random, 1 << 14);
    test.source_shift = 0;
    ASSERT_TRUE(check_copy(test, [&](const Buffer& source, const Buffer& destination) {
      const FencedMemory memory(source.bytes.size());
      for (std::byte* start : {memory.begin(), memory.end() - source.bytes.size()}) {
        std::memcpy(start, source.bytes.data(), source.bytes.size());
        cpu::copy(test.plan(), start + source.first, destination.data(), schedules[trial % 2]);
      }
    }));
  }
}

TEST(CpuBackend, WritesNothingForAnEmptyArray) {
  EXPECT_NO_THROW(cpu::copy(transpose_case({4, 0, 3}, {2, 1, 0}, 4).plan(), nullptr, nullptr, 0));
}

TEST(CpuBackend, ChoosesItsOwnScheduleForALargeCopy) {
  const CopyCase test = transpose_case({1201, 1803}, {1, 0}, 8);
  EXPECT_TRUE(check_copy(test, [&](const Buffer& source, const Buffer& destination) {
    cpu::copy(test.plan(), source.data(), destination.data(), 0);
  }));
}

TEST(CpuBackend, CopiesMoreThanTwoToThe31Elements) {
  // The source's rows overlap, so only the destination needs much memory.
  constexpr std::int64_t rows = 33'001;
  constexpr std::int64_t columns = 65'537;
  constexpr std::int64_t step = 67;
  static_assert(rows * columns > std::int64_t{1} << 31);
  if (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) < 3 * rows * columns) {
    GTEST_SKIP() << "This needs a machine with 7 GB of memory.";
  }
  std::vector<std::byte> source(rows + columns * step);
  std::mt19937_64 random(3);
  for (std::byte& value : source) {
    value = static_cast<std::byte>(random() % 255 + 1);
  }
  const FencedMemory destination(rows * columns);
#ifdef MADV_HUGEPAGE
  madvise(destination.begin(), rows * columns, MADV_HUGEPAGE);  // Page faults would take most of the time.
#endif
  const Plan plan(Layout("HW", {rows, columns}, {1, step}), Layout("HW", {rows, columns}, {columns, 1}), 1);
  cpu::copy(plan, source.data(), destination.begin(), 0);
  for (std::int64_t row = rows - 1; row >= 0; row -= row > rows - 300 ? 1 : 331) {
    for (std::int64_t column = 0; column < columns; ++column) {
      ASSERT_EQ(destination.begin()[row * columns + column], source[row + column * step]) << row << ", " << column;
    }
  }
}

TEST(CpuBackend, FollowsStridesBeyond32Bits) {
  constexpr std::int64_t stride = (std::int64_t{1} << 27) + 3;
  constexpr std::int64_t rows = 35;
  constexpr std::int64_t columns = 50;
  const FencedMemory source(rows * stride);
  for (std::int64_t index = 0; index < rows * columns; ++index) {
    source.begin()[index % rows * stride + index / rows] = static_cast<std::byte>(index % 251 + 1);
  }
  std::vector<std::byte> destination(rows * columns);
  const Plan plan(Layout("HW", {rows, columns}, {stride, 1}), Layout("HW", {rows, columns}, {1, rows}), 1);
  cpu::copy(plan, source.begin(), destination.data(), 1);
  for (std::int64_t index = 0; index < rows * columns; ++index) {
    ASSERT_EQ(destination[index], static_cast<std::byte>(index % 251 + 1)) << index;
  }
}

}  // namespace
}  // namespace restride::testing
