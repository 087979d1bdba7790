#pragma once

#include <cstddef>
#include <memory>

#include "restride/context.hpp"

namespace restride {

/// Memory from the context's allocator, or from the default one.
std::shared_ptr<void> allocate(std::size_t bytes, Device device, const Context& context);

/// The deleter of GPU memory from another library's cache, which reuses it only in order on `stream`.
struct RESTRIDE_API CachedRelease {
  Stream stream;
  void (*release)(void* token) noexcept;
  void* token;

  void operator()(void*) const noexcept { release(token); }
};

/// `keep_alive`, except for GPU memory that can be given back in stream order: the next call can reuse
/// that however far the host runs ahead. Exported for the cuDNN library.
RESTRIDE_API void hold_during_work(const std::shared_ptr<void>& owner, Device device, Stream stream);

/// For new host memory, where faulting in small pages costs more than the copy that fills them. Small blocks are left
/// alone. Exported for the Python module.
RESTRIDE_API void ask_for_huge_pages(void* data, std::size_t bytes);

/// Host memory for a result that a loop makes again and again. The system takes longer to clear new pages than we do to
/// fill them, so the last two large blocks that were dropped are used again. The system may take those back meanwhile.
std::shared_ptr<void> allocate_recycled(std::size_t bytes);

}  // namespace restride
