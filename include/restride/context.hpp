#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "restride/device.hpp"

namespace restride {

/// Returns the owner of `bytes` bytes on `device`, usable in order on `stream`. It throws if it cannot.
using Allocator = std::function<std::shared_ptr<void>(std::size_t bytes, Device device, Stream stream)>;

/// The resources that a call may use.
struct Context {
  /// GPU work is queued here; by default on CUDA's legacy default stream. The stream must outlive the tensors that the
  /// default allocator makes on it. If such a tensor's owner goes to `keep_alive`, or into an owner of your own, it is
  /// released shortly after its work ends, so keep the stream until then.
  Stream stream{};
  /// If empty: aligned memory on the host, and a stream-ordered pool on a GPU. The pool keeps at most an eighth of the
  /// GPU's memory unused, and `trim_memory` empties it.
  Allocator allocator{};
  /// The most CPU threads to use. 0 means `RESTRIDE_THREADS` if that is set, else the cores that the process may use.
  int threads = 0;
};

}  // namespace restride
