// The thread pool, and how many threads it is given.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <latch>
#include <optional>
#include <thread>
#include <vector>

#include "cpu/machine.hpp"
#include "cpu/move/backend.hpp"
#include "cpu/thread_pool.hpp"
#include "restride/error.hpp"
#include "restride/system.hpp"
#include "support/copy_case.hpp"

namespace restride::testing {
namespace {

::testing::AssertionResult check_threaded_copy(int threads = 3) {
  const CopyCase test = transpose_case({211, 307}, {1, 0}, 4);
  return check_copy(test, [&](const Buffer& source, const Buffer& destination) {
    cpu::copy(test.plan(), source.data(), destination.data(), cpu::Schedule{threads});
  });
}

/// Returns only if `threads` threads are in the task at once.
void meet(int threads) {
  std::latch everyone(threads);
  cpu::parallel_for(threads, threads, [&](std::int64_t, std::int64_t) { everyone.arrive_and_wait(); });
}

/// Whether `body` returns true in a forked child. The alarm turns a hang into a failure.
bool holds_in_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TEST(ThreadPool, CoversEveryIndexOnce) {
  for (const int count : {0, 1, 2, 7, 1001}) {
    for (const int threads : {1, 2, 5, 70}) {
      std::vector<int> visits(count);
      cpu::parallel_for(count, threads, [&](std::int64_t begin, std::int64_t end) {
        for (; begin < end; ++begin) {
          ++visits[begin];
        }
      });
      EXPECT_EQ(visits, std::vector<int>(count, 1));
    }
  }
}

TEST(ThreadPool, RethrowsInTheCaller) {
  const auto task = [](std::int64_t, std::int64_t) { throw std::bad_alloc(); };
  EXPECT_THROW(cpu::parallel_for(100, 3, task), std::bad_alloc);
  EXPECT_TRUE(check_threaded_copy());
}

TEST(ThreadPool, ServesConcurrentCallers) {
  std::array<std::jthread, 4> callers;
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      for (int round = 0; round < 20; ++round) {
        EXPECT_TRUE(check_threaded_copy());
      }
    });
  }
}

TEST(ThreadPool, CopiesWhileAThreadIsEnding) {
  struct LateCopy {
    ~LateCopy() { EXPECT_TRUE(check_threaded_copy(1)); }
  };
  std::jthread([] {
    thread_local const LateCopy late;
    EXPECT_TRUE(check_threaded_copy(1));
  }).join();
}

TEST(ThreadPool, HasWorkersAgainAfterFork) {
  meet(3);
  EXPECT_TRUE(holds_in_child([] {
    meet(3);
    return check_threaded_copy() && holds_in_child([] { return static_cast<bool>(check_threaded_copy()); });
  }));
  EXPECT_TRUE(check_threaded_copy());
}

TEST(ThreadPool, SurvivesForkWhileAnotherThreadCopies) {
  // The other thread's copy allocates nothing, since the sanitizers' allocators do not survive such a fork.
  const Plan plan = transpose_case({7, 5}, {1, 0}, 4096).plan();
  std::vector<std::byte> source(plan.bytes());
  std::vector<std::byte> destination(plan.bytes());
  meet(3);
  std::atomic<int> copies{0};
  const std::jthread other([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++copies) {
      cpu::copy(plan, source.data(), destination.data(), cpu::Schedule{3});
    }
  });
  while (copies == 0) {
    std::this_thread::yield();
  }
  for (int round = 0; round < 20; ++round) {
    ASSERT_TRUE(holds_in_child([] {
      meet(3);
      return static_cast<bool>(check_threaded_copy());
    }));
  }
}

#ifdef __linux__
TEST(ThreadPool, StartsThreadsOnlyForALargeCopy) {
  const auto threads_after = [](const CopyCase& test) {
    const auto copy = [&](const Buffer& from, const Buffer& to) { cpu::copy(test.plan(), from.data(), to.data(), 2); };
    return check_copy(test, copy) ? std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}) : -1;
  };
  EXPECT_TRUE(holds_in_child([&] { return threads_after(transpose_case({100, 90}, {1, 0}, 8)) == 1; }));
  EXPECT_TRUE(holds_in_child([&] { return threads_after(transpose_case({600, 500}, {1, 0}, 8)) == 2; }));
}

TEST(ThreadCount, FollowsTheAffinityMask) {
  EXPECT_TRUE(holds_in_child([] {
    unsetenv("RESTRIDE_THREADS");
    cpu_set_t mask{};
    CPU_SET(sched_getcpu(), &mask);
    return sched_setaffinity(0, sizeof(mask), &mask) == 0 && cpu_info().threads == 1;
  }));
}
#endif

TEST(ThreadCount, FollowsTheEnvironment) {
  const auto gives = [](const char* value, std::optional<int> expected) {
    return holds_in_child([&] {
      setenv("RESTRIDE_THREADS", value, 1);
      try {
        return cpu_info().threads == expected;
      } catch (const Error& error) {
        return !expected && error.code() == ErrorCode::invalid_argument;
      }
    });
  };
  EXPECT_TRUE(gives("37", 37));
  EXPECT_TRUE(gives("100000", cpu::max_threads));
  for (const char* bad : {"many", "-2", "4x", "1.5"}) {
    EXPECT_TRUE(gives(bad, std::nullopt)) << bad;
  }
}

TEST(ThreadCount, TakesTheTightestCgroupQuota) {
  const std::string root = ::testing::TempDir() + "restride-cgroups-" + std::to_string(getpid());
  const auto write = [&](const std::string& name, const char* text) {
    const std::filesystem::path path = root + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  };
  const auto quota = [&](const char* membership) {
    write("/membership", membership);
    return cpu::cgroup_quota(root + "/membership", root);
  };
  write("/pod/cpu.max", "250000 100000\n");
  write("/pod/job/cpu.max", "max 100000\n");
  write("/cpu/cpu.cfs_quota_us", "-1\n");
  write("/cpu/cpu.cfs_period_us", "100000\n");
  write("/cpu/old/cpu.cfs_quota_us", "50000\n");
  write("/cpu/old/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota("0::/pod/job\n"), 3);
  EXPECT_EQ(quota("3:cpuset:/\n2:cpu,cpuacct:/old\n"), 1);
  EXPECT_EQ(quota("3:cpuset:/old\n2:cpu:/\n0::/\n"), cpu::max_threads);
  std::filesystem::remove_all(root);
}

TEST(PrefetchTrial, MovesEachTileOnceAndKeepsTheFasterWay) {
  for (const bool pays : {false, true}) {
    cpu::PrefetchTrial trial(cpu::Caching::prefetched);
    std::vector<int> visits(101);
    std::vector<bool> ways;
    const auto move = [&](std::int64_t begin, std::int64_t end, bool prefetches) -> std::int64_t {
      std::for_each(visits.begin() + begin, visits.begin() + end, [](int& count) { ++count; });
      ways.push_back(prefetches);
      return prefetches == pays ? 1 : 0;  // A speed of 0 loses, whatever the clock says.
    };
    trial.run(0, 3, move);
    trial.run(3, 60, move);
    trial.run(60, 101, move);
    EXPECT_EQ(visits, std::vector(101, 1));
    EXPECT_EQ(ways, (std::vector{false, true, true, false, pays, pays}));
  }
}

}  // namespace
}  // namespace restride::testing
