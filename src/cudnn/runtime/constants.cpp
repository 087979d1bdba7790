#include "cudnn/runtime/constants.hpp"

#include <mutex>
#include <set>

#include "cuda/backend.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

/// A graph may be replayed at any time, and its owner cannot hold memory that it never sees.
void keep_for_graphs(const Tensor& tensor) {
  static std::mutex mutex;
  static auto& kept = *new std::set<std::shared_ptr<void>>;  // Never destroyed: CUDA may have shut down by then.
  const std::scoped_lock lock(mutex);
  kept.insert(tensor.owner());
}

}  // namespace

const int* device_integers(Session& session, std::span<const int> values) {
  const bool capturing = cuda::is_capturing(session.device(), session.context().stream);
  const Tensor* uploaded = session.cached(Key("integers", values), [&] {
    if (capturing) {
      fail(ErrorCode::invalid_argument,
           "an upload cannot be captured; make the same call once before the capture, on the same thread or handle");
    }
    // Not in the caller's context, whose stream and allocator may end before the handle does.
    return std::make_shared<Tensor>(
        wrap(values.data(), "E", {std::ssize(values)}).to("E", {.device = session.device()}));
  });
  if (capturing) {
    keep_for_graphs(*uploaded);
  }
  session.hold(*uploaded);
  return static_cast<const int*>(uploaded->data());
}

void spread(Session& session, const void* element, const TensorView& destination) {
  const Layout& layout = destination.layout();
  const Layout repeated(layout.axes(), layout.extents(), std::vector<std::int64_t>(layout.rank()));
  TensorView(element, destination.dtype(), repeated, session.device()).copy_to(destination, session.context());
}

}  // namespace restride::cudnn
