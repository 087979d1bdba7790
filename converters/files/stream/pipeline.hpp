#pragma once

#include <cstdint>
#include <functional>

namespace restride::files {

using Stage = std::function<void(std::int64_t item)>;

/// Takes items 0 to `count - 1` through three stages that overlap. `convert` runs on the calling thread, and so does
/// everything for a single item. No stage is more than two items ahead of the next, so two buffers between each pair
/// suffice. The first exception stops all stages, and is rethrown.
/// With `in_place`, all three stages share two buffers, so at most two items are under way.
void run_pipeline(std::int64_t count, const Stage& read, const Stage& convert, const Stage& write,
                  bool in_place = false);

}  // namespace restride::files
