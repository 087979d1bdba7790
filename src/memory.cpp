#include "memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "cuda/backend.hpp"
#include "layout/message.hpp"

namespace restride {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

bool is_large(std::size_t bytes) { return bytes >= 2 * huge_page; }

std::shared_ptr<void> allocate_host(std::size_t bytes) {
  void* data = nullptr;
  if (posix_memalign(&data, is_large(bytes) ? huge_page : 64, bytes) != 0) {
    fail(ErrorCode::out_of_memory, "cannot allocate ", bytes, " bytes of host memory");
  }
  ask_for_huge_pages(data, bytes);
  return {data, std::free};
}

}  // namespace

void ask_for_huge_pages(void* data, std::size_t bytes) {
  if (is_large(bytes) && std::align(huge_page, huge_page, data, bytes) != nullptr) {
    madvise(data, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
}

std::shared_ptr<void> allocate_recycled(std::size_t bytes) {
  struct Block {
    std::shared_ptr<void> memory;
    std::size_t bytes;
  };
  static std::array<std::atomic<Block*>, 2> spares{};  // Without a lock, which a forked child might find taken.
  constexpr std::size_t most = std::size_t{512} << 20;
  if (bytes < 4 * huge_page || bytes > most) {
    return allocate_host(std::max<std::size_t>(bytes, 1));
  }
  std::unique_ptr<Block> block;
  for (std::size_t i = 0; i < spares.size() && block == nullptr; ++i) {
    block.reset(spares[i].exchange(nullptr));
    if (block != nullptr && (block->bytes < bytes || block->bytes > 2 * bytes)) {
      block.reset();
    }
  }
  if (block == nullptr) {
    block = std::make_unique<Block>(Block{allocate_host(bytes), bytes});
  }
  void* const data = block->memory.get();
  return {data, [kept = block.release()](void* memory) {
            madvise(memory, kept->bytes / huge_page * huge_page, MADV_FREE);
            if (Block* const older = spares[0].exchange(kept)) {
              delete spares[1].exchange(older);
            }
          }};
}

std::shared_ptr<void> allocate(std::size_t bytes, Device device, const Context& context) {
  bytes = std::max<std::size_t>(bytes, 1);
  if (context.allocator) {
    auto memory = context.allocator(bytes, device, context.stream);
    if (memory == nullptr) {
      fail(ErrorCode::out_of_memory, "the context's allocator gave no memory for ", bytes, " bytes on ", device);
    }
    return memory;
  }
  if (device.kind == DeviceKind::cpu) {
    return allocate_host(bytes);
  }
  return cuda::allocate(bytes, device, context.stream);
}

void hold_during_work(const std::shared_ptr<void>& owner, Device device, Stream stream) {
  const auto* cached = std::get_deleter<CachedRelease>(owner);
  if (cached != nullptr ? cached->stream != stream : !cuda::order_release(owner, device, stream)) {
    keep_alive(owner, device, stream);
  }
}

}  // namespace restride
