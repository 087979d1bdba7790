// The bus needs pinned memory. So ordinary memory passes through a small ring of pinned buffers: the CPU's threads fill
// or empty one while the bus works on the others.
#include "transfer.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "copy.hpp"
#include "cuda/backend.hpp"
#include "memory.hpp"
#include "plan/plan.hpp"
#include "plan/route.hpp"

namespace restride {
namespace {

constexpr std::size_t slots = 3;
constexpr std::int64_t slot_bytes = std::int64_t{8} << 20;
/// A smaller transfer gains nothing over the driver's own buffers.
constexpr std::int64_t min_chunk_bytes = std::int64_t{1} << 20;

/// The pinned memory of one transfer. Pinning takes milliseconds, so it is kept for the next.
class Ring {
 public:
  Ring(Device gpu, Stream stream) : gpu_(gpu), stream_(stream) {
    if (const std::scoped_lock lock(spares().mutex); !spares().rings.empty()) {
      memory_ = std::move(spares().rings.back());
      spares().rings.pop_back();
      return;
    }
    const cuda::DeviceScope scope(gpu);
    memory_ = cuda::allocate(slots * slot_bytes, Device::pinned(), {});
  }

  ~Ring() {
    try {
      for (std::size_t chunk = 0; chunk < slots; ++chunk) {
        await(chunk);
      }
      if (const std::scoped_lock lock(spares().mutex); spares().rings.size() < 2) {
        spares().rings.push_back(std::move(memory_));
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): CUDA is lost, and the transfer has said so.
    }
  }

  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  /// The buffer of a chunk, once the bus has done all that was queued for it.
  std::byte* await(std::size_t chunk) {
    if (const std::shared_ptr<void> mark = std::move(marks_[chunk % slots])) {
      cuda::await(mark);
    }
    return static_cast<std::byte*>(memory_.get()) + (chunk % slots * slot_bytes);
  }

  void queue(std::size_t chunk, const void* from, void* to, std::size_t bytes) {
    cuda::transfer(from, to, bytes, gpu_, stream_);
    marks_[chunk % slots] = cuda::mark(gpu_, stream_);
  }

 private:
  struct Spares {
    std::mutex mutex;
    std::vector<std::shared_ptr<void>> rings;
  };

  static Spares& spares() {
    static Spares& all = *new Spares;  // Never destroyed: CUDA may be gone by then.
    return all;
  }

  Device gpu_;
  Stream stream_;
  std::shared_ptr<void> memory_;
  std::array<std::shared_ptr<void>, slots> marks_;
};

/// A stretch of the GPU's tensor, and the same elements of the host's.
struct Chunk {
  TensorView host;
  TensorView gpu;
  std::int64_t first_channel = 0;
};

/// Cuts along the slowest axes, which `order` lists, until each chunk has at most `bytes`.
void cut(const Chunk& whole, std::string_view order, std::int64_t bytes, std::vector<Chunk>& chunks) {
  if (whole.gpu.bytes() <= bytes) {
    chunks.push_back(whole);
    return;
  }
  const char axis = order.front();
  const std::int64_t extent = whole.gpu.layout().extent(axis);
  const std::int64_t step = std::max<std::int64_t>(bytes / (whole.gpu.bytes() / extent), 1);
  for (std::int64_t first = 0; first < extent; first += step) {
    const Slice range{first, first + step};
    cut({whole.host.slice(axis, range), whole.gpu.slice(axis, range), axis == 'C' ? first : whole.first_channel},
        order.substr(1), bytes, chunks);
  }
}

Transform for_chunk(Transform transform, const Chunk& chunk) {
  for (std::vector<double>* list : {&transform.mean, &transform.std}) {
    if (list->size() > 1) {
      list->erase(list->begin(), list->begin() + chunk.first_channel);
      list->resize(chunk.host.layout().extent('C'));
    }
  }
  return transform;
}

void pass_through_ring(const TensorView& host, const TensorView& gpu, bool uploads, const Context& context,
                       const Transform& transform) {
  std::vector<Chunk> chunks;
  const Axes order = gpu.layout().memory_order().slowest_first();
  cut({host, gpu}, order.letters(), std::clamp(gpu.bytes() / 8, min_chunk_bytes, slot_bytes), chunks);
  Ring ring(gpu.device(), context.stream);
  const auto buffer = [&](std::size_t i) { return TensorView(ring.await(i), gpu.dtype(), chunks[i].gpu.layout()); };
  for (std::size_t i = 0, queued = 0; i < chunks.size(); ++i) {
    for (; !uploads && queued < std::min(i + slots, chunks.size()); ++queued) {
      ring.queue(queued, chunks[queued].gpu.data(), ring.await(queued), chunks[queued].gpu.bytes());
    }
    const Chunk& chunk = chunks[i];
    const TensorView slot = buffer(i);
    (uploads ? chunk.host : slot).copy_to(uploads ? slot : chunk.host, context, for_chunk(transform, chunk));
    if (uploads) {
      ring.queue(i, slot.data(), chunk.gpu.mutable_data(), slot.bytes());
    }
  }
}

}  // namespace

void transfer(const Tensor& source, const Tensor& destination, const Context& context, const Transform& transform) {
  const bool uploads = source.device().is_host();
  const Tensor host = (uploads ? source : destination).storage();
  const Tensor gpu = (uploads ? destination : source).storage();
  const bool is_as_it_lies = !is_fused(host.layout(), host.dtype(), gpu.layout(), gpu.dtype(), transform) &&
                             Plan(host.layout(), gpu.layout(), host.dtype().size()).loops().empty();
  const bool is_pinned = host.device().kind == DeviceKind::pinned;
  if (!(is_as_it_lies && is_pinned) && gpu.bytes() >= 4 * min_chunk_bytes && gpu.dtype().size() <= min_chunk_bytes) {
    pass_through_ring(host, gpu, uploads, context, transform);
  } else if (is_as_it_lies) {
    cuda::transfer(source.data(), destination.mutable_data(), gpu.bytes(), gpu.device(), context.stream);
    if (uploads && is_pinned) {
      hold_during_work(source.owner(), gpu.device(), context.stream);
      hold_during_work(destination.owner(), gpu.device(), context.stream);
      return;
    }
  } else {
    const Tensor staging = empty_like(gpu.layout(), gpu.dtype(), Device::cpu(), context);
    uploads ? copy(host, staging, context, transform) : transfer(gpu, staging, context, {});
    uploads ? transfer(staging, gpu, context, {}) : copy(staging, host, context, transform);
  }
  synchronize(gpu.device(), context.stream);
}

}  // namespace restride
