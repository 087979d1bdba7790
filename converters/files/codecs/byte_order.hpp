#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace restride::files {

/// Reverses the bytes of each word of `unit` bytes.
void swap_byte_order(std::int64_t unit, std::span<std::byte> words);

}  // namespace restride::files
