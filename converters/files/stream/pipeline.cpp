#include "files/stream/pipeline.hpp"

#include <array>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "files/io/messages.hpp"

namespace restride::files {
namespace {

class Pipeline {
 public:
  Pipeline(std::int64_t count, bool in_place) : count_(count), in_place_(in_place) {}

  void run(std::size_t position, const Stage& stage) noexcept {
    const Speaking speaking(spelling_);
    try {
      for (std::int64_t item = 0; item < count_ && wait_for_turn(position, item); ++item) {
        stage(item);
        const std::scoped_lock lock(mutex_);
        ++done_[position];
        changed_.notify_all();
      }
    } catch (...) {
      fail();
    }
  }

  /// Called while an exception is being handled.
  void fail() noexcept {
    const std::scoped_lock lock(mutex_);
    if (!error_) {
      error_ = std::current_exception();
    }
    changed_.notify_all();
  }

  void rethrow() const {
    if (error_) {
      std::rethrow_exception(error_);
    }
  }

 private:
  bool wait_for_turn(std::size_t position, std::int64_t item) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
      const bool has_input = position == 0 || done_[position - 1] > item;
      const bool has_room = position + 1 == done_.size() || done_[in_place_ ? 2 : position + 1] + 2 > item;
      return error_ || (has_input && has_room);
    });
    return !error_;
  }

  std::int64_t count_;
  bool in_place_;
  Spelling spelling_ = Speaking::current();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::array<std::int64_t, 3> done_{};
  std::exception_ptr error_;
};

}  // namespace

void run_pipeline(std::int64_t count, const Stage& read, const Stage& convert, const Stage& write, bool in_place) {
  if (count == 1) {
    read(0);
    convert(0);
    write(0);
    return;
  }
  Pipeline pipeline(count, in_place);
  {
    std::jthread reading;
    std::jthread writing;
    try {
      reading = std::jthread([&] { pipeline.run(0, read); });
      writing = std::jthread([&] { pipeline.run(2, write); });
    } catch (...) {
      pipeline.fail();
    }
    pipeline.run(1, convert);
  }
  pipeline.rethrow();
}

}  // namespace restride::files
