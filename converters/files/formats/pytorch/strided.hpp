#pragma once

#include <functional>

#include "files/formats/pytorch/tensors.hpp"

namespace restride::files::pytorch {

/// Fills the buffer with bytes of a storage, from an offset in bytes.
using ReadStorage = std::function<void(std::int64_t, std::span<std::byte>)>;

/// Whether its elements lie in the storage in row-major order, without gaps.
[[nodiscard]] bool is_row_major(const StoredTensor& tensor);

/// Fills `buffer` with `box` of `tensor`, row-major, and holds at most `memory` bytes beside it.
void read_box(const StoredTensor& tensor, const Box& box, const ReadStorage& read, std::int64_t memory,
              std::span<std::byte> buffer);

}  // namespace restride::files::pytorch
