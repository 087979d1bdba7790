#include "files/io/workers.hpp"

#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "files/io/messages.hpp"
#include "restride/system.hpp"

namespace restride::files {

int thread_count(int threads) { return threads > 0 ? threads : cpu_info().threads; }

void for_each_parallel(std::int64_t count, int threads, const std::function<void(std::int64_t, int)>& work) {
  std::atomic<std::int64_t> next = 0;
  std::mutex mutex;
  std::exception_ptr error;
  std::int64_t failed = count;
  const auto run = [&, spelling = Speaking::current()](int worker) noexcept {
    const Speaking speaking(spelling);
    for (std::int64_t item = next++; item < count; item = next++) {
      try {
        work(item, worker);
      } catch (...) {
        next = count;
        if (const std::scoped_lock lock(mutex); item < failed) {
          failed = item;
          error = std::current_exception();
        }
      }
    }
  };
  {
    std::vector<std::jthread> others;
    for (int worker = 1; worker < threads && worker < count; ++worker) {
      try {
        others.emplace_back(run, worker);
      } catch (const std::system_error&) {
        break;  // Fewer threads do the same work.
      }
    }
    run(0);
  }
  if (error) {
    std::rethrow_exception(error);
  }
}

}  // namespace restride::files
