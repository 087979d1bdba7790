#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "cuda/allocation.hpp"

namespace restride::cuda {
namespace {

class Block;

/// A pool of our own, so that the settings of the GPU's default pool stay the application's. It keeps up to an eighth
/// of the GPU's memory unused. All its calls are made with that GPU current.
class Pool {
 public:
  static Pool& of(Device device) {
    static std::mutex mutex;
    static auto& pools = *new std::map<int, Pool>;  // Never destroyed: tensors may outlive main.
    const std::scoped_lock lock(mutex);
    return pools.try_emplace(device.index, device).first->second;
  }

  explicit Pool(Device device) : device_(device) {
    const CaptureExemption exemption;
    check(cudaStreamCreateWithFlags(&anchor_, cudaStreamNonBlocking), "create a stream");
    int supported = 0;
    check(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, device.index), "query the GPU");
    if (supported == 0 || std::getenv("RESTRIDE_NO_POOL") != nullptr) {
      return;
    }
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, device.index};
    std::size_t unused = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&unused, &total), "read the GPU's memory size");
    check(cudaMemPoolCreate(&pool_, &properties), "create a stream-ordered pool (RESTRIDE_NO_POOL=1 does without)");
    kept_ = total / 8;
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept_), "set up the memory pool");
  }

  [[nodiscard]] bool exists() const noexcept { return pool_ != nullptr; }
  [[nodiscard]] Stream anchor() const noexcept { return anchor_; }
  [[nodiscard]] Device device() const noexcept { return device_; }

  void* take(std::size_t bytes, Stream stream) {
    void* data = nullptr;
    check_allocation(cudaMallocFromPoolAsync(&data, bytes, pool_, stream.handle()), bytes, device_);
    const std::scoped_lock lock(mutex_);
    used_ += bytes;
    peak_ = std::max(peak_, used_);
    return data;
  }

  /// CUDA applies the pool's bound only when a stream is synchronised, which may never happen. So past the bound, all
  /// that is unused goes back: CUDA would keep a large block whole rather than fall below a remainder.
  void give_back(void* data, std::size_t bytes, Stream stream) {
    std::unique_lock lock(mutex_);
    used_ -= bytes;
    const bool trims = peak_ - used_ > kept_ && capture_of(stream) == Capture::none;
    peak_ = trims ? used_ : peak_;
    lock.unlock();
    check(cudaFreeAsync(data, stream.handle()), "free GPU memory");
    if (trims) {
      const std::shared_ptr<CUevent_st> freed = make_event();
      check(cudaEventRecord(freed.get(), stream.handle()), "mark the stream");
      const auto when_passed = [this, freed] {
        // This returns at once. Until the host has waited for it, CUDA may count the block as used.
        check(cudaEventSynchronize(freed.get()), "wait for the memory's last use");
        trim();
      };
      cuda::keep_alive(on_release(when_passed), device_, stream);
    }
  }

  void trim() { check(cudaMemPoolTrimTo(pool_, 0), "trim the memory pool"); }

  /// Keeps a block that was dropped while its stream was being captured, until that stream is next seen.
  void defer(std::shared_ptr<Block> block, Stream stream) {
    const std::scoped_lock lock(mutex_);
    deferred_.emplace(stream.handle(), std::move(block));
  }

  /// Takes those of one stream, or of all.
  std::vector<std::shared_ptr<Block>> take_deferred(std::optional<Stream> stream) {
    std::vector<std::shared_ptr<Block>> blocks;
    const std::scoped_lock lock(mutex_);
    for (auto at = deferred_.begin(); at != deferred_.end();) {
      if (!stream || at->first == stream->handle()) {
        blocks.push_back(std::move(deferred_.extract(at++).mapped()));
      } else {
        ++at;
      }
    }
    return blocks;
  }

 private:
  Device device_;
  cudaStream_t anchor_ = nullptr;
  cudaMemPool_t pool_ = nullptr;
  std::uint64_t kept_ = 0;
  std::mutex mutex_;
  std::uint64_t used_ = 0;
  std::uint64_t peak_ = 0;
  std::multimap<cudaStream_t, std::shared_ptr<Block>> deferred_;
};

/// A block of a pool. It is given back in order on its home stream, behind the work noted on other streams.
class Block : public std::enable_shared_from_this<Block> {
 public:
  Block(Pool& pool, std::size_t bytes, Stream stream, Stream home, bool captured)
      : pool_(pool), bytes_(bytes), data_(pool.take(bytes, stream)), home_(home), captured_(captured) {}

  [[nodiscard]] void* data() const noexcept { return data_; }

  /// As `order_release`.
  bool note_use(Device device, Stream stream) {
    // The per-thread handle names another stream on each thread.
    if (stream == home_ && stream.handle() != cudaStreamPerThread) {
      return true;
    }
    // The legacy stream is never destroyed, and making it wait would hold up every blocking stream.
    if (home_ == Stream() || home_.handle() == cudaStreamLegacy) {
      return false;
    }
    const DeviceScope scope(device);
    if (capture_of(stream) != Capture::active) {
      unsigned long long id = 0;
      check(cudaStreamGetId(stream.handle(), &id), "identify the stream");
      const std::scoped_lock lock(mutex_);
      auto use = last_uses_.find(id);
      if (use == last_uses_.end()) {
        use = last_uses_.emplace(id, make_event()).first;
      }
      check(cudaEventRecord(use->second.get(), stream.handle()), "mark the stream");
    }
    return true;
  }

  /// A stream that is being captured takes back only what its graph allocated.
  void release() {
    const DeviceScope scope(pool_.device());
    const CaptureExemption exemption;
    if (const Capture capture = capture_of(home_);
        capture == Capture::none || (capture == Capture::active && captured_)) {
      free_on(home_);
    } else {
      pool_.defer(shared_from_this(), home_);
    }
  }

  void free_on(Stream stream) {
    for (const auto& [id, event] : last_uses_) {
      check(cudaStreamWaitEvent(stream.handle(), event.get()), "wait for the memory's last use");
    }
    pool_.give_back(data_, bytes_, stream);
  }

 private:
  Pool& pool_;
  std::size_t bytes_;
  void* data_;
  Stream home_;
  bool captured_;
  std::mutex mutex_;
  std::map<unsigned long long, Event> last_uses_;
};

struct BlockDeleter {
  std::shared_ptr<Block> block;

  void operator()(void*) const noexcept {
    quietly([this] { block->release(); });
  }
};

}  // namespace

std::shared_ptr<void> allocate(std::size_t bytes, Device device, Stream stream, bool outlives_stream) {
  if (device.is_host()) {
    return allocate_unordered(bytes, device);
  }
  const DeviceScope scope(device);
  Pool& pool = Pool::of(device);
  const bool captured = capture_of(stream) == Capture::active;
  if (!pool.exists()) {
    if (captured) {
      fail(ErrorCode::invalid_argument,
           "cannot allocate in a graph capture without a memory pool; give the context an allocator");
    }
    return allocate_unordered(bytes, device);
  }
  const CaptureExemption exemption;
  if (!captured) {
    for (const std::shared_ptr<Block>& block : pool.take_deferred(stream)) {
      block->free_on(stream);
    }
  }
  const auto block =
      std::make_shared<Block>(pool, bytes, stream, outlives_stream && !captured ? pool.anchor() : stream, captured);
  std::shared_ptr<void> owner(block->data(), BlockDeleter{block});
  block->note_use(device, stream);
  return owner;
}

bool order_release(const std::shared_ptr<void>& owner, Device device, Stream stream) {
  const auto* deleter = std::get_deleter<BlockDeleter>(owner);
  return deleter != nullptr && deleter->block->note_use(device, stream);
}

Stream anchor(Device device) {
  const DeviceScope scope(device);
  return Pool::of(device).anchor();
}

void trim_memory(Device device) {
  const DeviceScope scope(device);
  Pool& pool = Pool::of(device);
  check(cudaDeviceSynchronize(), "wait for the GPU");
  drop_finished();
  for (const std::shared_ptr<Block>& block : pool.take_deferred({})) {
    block->free_on(pool.anchor());
  }
  check(cudaDeviceSynchronize(), "wait for the GPU");
  free_unordered();
  if (pool.exists()) {
    pool.trim();
  }
}

}  // namespace restride::cuda
