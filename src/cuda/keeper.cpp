#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <unistd.h>

#include "cuda/backend.hpp"
#include "cuda/runtime.hpp"
#include "restride/error.hpp"

namespace restride::cuda {
namespace {

/// Holds owners until an event has passed. A thread of its own polls the events and drops the owners: a CUDA host
/// callback may not, because deleters call CUDA, and the caller's next call may never come.
class Keeper {
 public:
  /// Never destroyed, because its thread is never joined: at exit it may be inside a deleter that waits for a lock.
  static Keeper& instance() {
    static Keeper& keeper = *new Keeper;
    return keeper;
  }

  void hold(std::shared_ptr<void> owner, Device device, Stream stream) {
    Event event = spare_event(device.index);
    check(cudaEventRecord(event.get(), stream.handle()), "mark the stream");
    add({{std::move(owner)}, std::move(event), device.index, stream, true});
  }

  /// The thread marks the stream when it next looks and may, once for all that have come by then.
  void hold_unmarked(std::shared_ptr<void> owner, Device device, Stream stream) {
    if (const std::scoped_lock lock(mutex_); !arrivals_.empty()) {
      if (Held& last = arrivals_.back(); !last.marked && last.device == device.index && last.stream == stream) {
        last.owners.push_back(std::move(owner));
        return;
      }
    }
    const DeviceScope scope(device);
    const CaptureExemption exemption;
    add({{std::move(owner)}, spare_event(device.index), device.index, stream});
  }

  void drop(std::shared_ptr<void> owner) { add({{std::move(owner)}}); }

  void collect() {
    for (std::shared_ptr<void>& owner : take_finished()) {
      owner.reset();
    }
  }

 private:
  struct Held {
    std::vector<std::shared_ptr<void>> owners;
    Event event{};  ///< Null if there is nothing to wait for.
    int device = -1;
    Stream stream{};
    bool marked = false;

    /// A failed query counts as finished: that work will never run.
    [[nodiscard]] bool is_finished() try {
      if (!event) {
        return true;
      }
      const DeviceScope scope(Device::cuda(device));
      if (!marked && capture_of(stream) == Capture::none) {
        cudaEventRecord(event.get(), stream.handle());
        marked = capture_of(stream) == Capture::none;  // Asking after an event in a capture would ruin that.
      }
      return marked && cudaEventQuery(event.get()) != cudaErrorNotReady;
    } catch (const Error&) {
      return true;
    }
  };

  void add(Held held) {
    if (process_ != getpid()) {
      return;  // A forked child has no such thread, and no use of CUDA.
    }
    const std::scoped_lock lock(mutex_);
    arrivals_.push_back(std::move(held));
    ++held_;
    if (std::exchange(asleep_, false)) {
      wake_.notify_one();
    }
  }

  static constexpr std::chrono::microseconds poll_interval{2000};
  static constexpr std::size_t max_spare_events = 4096;

  Keeper() {
    std::thread([this] { run(); }).detach();
    // Registered after the CUDA runtime's own handler, so it runs first. What is still held then is left to the system.
    std::atexit([] {
      if (instance().process_ == getpid()) {
        instance().polling_.lock();
      }
    });
  }

  Event spare_event(int device) {
    const std::scoped_lock lock(mutex_);
    std::vector<Event>& spares = spares_[device];
    if (spares.empty()) {
      return make_event();
    }
    Event event = std::move(spares.back());
    spares.pop_back();
    return event;
  }

  [[noreturn]] void run() {
    // For the deleters too: freeing memory would otherwise invalidate a capture that another thread has begun.
    std::unique_lock starting(polling_);
    exempt_thread_from_captures();
    starting.unlock();

    while (true) {
      {
        std::unique_lock lock(mutex_);
        asleep_ = held_ == 0;
        wake_.wait(lock, [this] { return !asleep_; });
      }
      std::this_thread::sleep_for(poll_interval);
      collect();
    }
  }

  std::vector<std::shared_ptr<void>> take_finished() {
    const std::scoped_lock polling(polling_);
    std::unique_lock lock(mutex_);
    waiting_.splice(waiting_.end(), arrivals_);
    lock.unlock();

    std::list<Held> finished;
    std::vector<std::pair<int, Stream>> busy;
    for (auto next = waiting_.begin(); next != waiting_.end();) {
      const auto held = next++;
      const std::pair queue(held->device, held->stream);
      if (std::ranges::find(busy, queue) != busy.end()) {
        continue;
      }
      if (held->is_finished()) {
        finished.splice(finished.end(), waiting_, held);
      } else {
        busy.push_back(queue);
      }
    }

    std::vector<std::shared_ptr<void>> owners;
    lock.lock();
    held_ -= finished.size();
    for (Held& held : finished) {
      std::ranges::move(held.owners, std::back_inserter(owners));
      if (std::vector<Event>& spares = spares_[held.device]; held.event && spares.size() < max_spare_events) {
        spares.push_back(std::move(held.event));
      }
    }
    return owners;
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::list<Held> arrivals_;
  std::map<int, std::vector<Event>> spares_;
  std::size_t held_ = 0;
  bool asleep_ = false;
  std::mutex polling_;  // Held while the events are polled, and guards `waiting_`.
  std::list<Held> waiting_;
  pid_t process_ = getpid();
};

}  // namespace

void keep_alive(std::shared_ptr<void> owner, Device device, Stream stream) {
  const DeviceScope scope(device);
  const CaptureExemption exemption;
  if (const Capture capture = capture_of(stream); capture == Capture::none) {
    Keeper::instance().hold(std::move(owner), device, stream);
  } else if (capture == Capture::barred) {
    Keeper::instance().hold_unmarked(std::move(owner), device, stream);
  }
}

void keep_alive_lazily(std::shared_ptr<void> owner, Device device, Stream stream) {
  Keeper::instance().hold_unmarked(std::move(owner), device, stream);
}

void drop_finished() { Keeper::instance().collect(); }

void drop_in_background(std::shared_ptr<void> owner) { Keeper::instance().drop(std::move(owner)); }

}  // namespace restride::cuda
