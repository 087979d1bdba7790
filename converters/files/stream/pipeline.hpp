#pragma once

#include <cstdint>
#include <functional>

namespace restride::files {

using Stage = std::function<void(std::int64_t item)>;

/// Takes items 0 to `count - 1` through three stages that overlap. `convert` runs on the calling thread, and so does
/// everything for a single item. No stage is more than two items ahead of the next, so two buffers between each pair
/// suffice. The first exception stops all stages, and is rethrown.
void run_pipeline(std::int64_t count, const Stage& read, const Stage& convert, const Stage& write);

}  // namespace restride::files
