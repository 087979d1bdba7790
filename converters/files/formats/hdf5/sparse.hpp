#pragma once

#include <optional>

#include "files/formats/hdf5/library.hpp"
#include "files/model/reader.hpp"

// Datasets of which a part was never written.
namespace restride::files::hdf5 {

[[nodiscard]] bool is_sparse(hid_t dataset);

/// The bytes that the chunk at `corner` has in the file, or 0 if it was never written.
[[nodiscard]] hsize_t stored_bytes(hid_t dataset, const Extents& corner);

/// Fills `bytes`, of that size, with the chunk as it is stored. Returns a bit for each filter that it skipped.
std::uint32_t read_raw_chunk(hid_t dataset, const Extents& corner, std::span<std::byte> bytes);

/// As `Reader::written`. Its time follows the chunks that exist, or the size of their index.
[[nodiscard]] std::optional<Written> written_chunks(hid_t dataset);

}  // namespace restride::files::hdf5
