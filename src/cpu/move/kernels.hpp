// The kernels. Each moves one tile from `source` to `output`, and reports its progress to `pipeline`.
#pragma once

#include <cstddef>

#include "cpu/move/tile.hpp"
#include "cpu/pipeline.hpp"

namespace restride::cpu {

/// The rows that `move_elements` takes at once.
inline constexpr std::int64_t element_strip = 8;

/// Runs `Kernel::elements`.
void move_elements(const Tile& tile, const std::byte* source, std::byte* output, Pipeline& pipeline);

/// Whether the instruction set in use has the other kernels.
[[nodiscard]] bool has_vector_kernels();

/// Runs any other kernel. It may read bytes that are not the tile's, but none from `source_end` on.
void move_vectors(const Tile& tile, const std::byte* source, const std::byte* source_end, std::byte* output,
                  Pipeline& pipeline);

}  // namespace restride::cpu
