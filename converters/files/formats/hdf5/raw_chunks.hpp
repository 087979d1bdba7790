#pragma once

#include <optional>

#include "files/formats/hdf5/library.hpp"
#include "files/stream/chunks.hpp"

// HDF5 runs its filters on one thread, under its lock. So for the filters that restride has codecs for, HDF5 only moves
// the stored bytes, and every core packs or unpacks them. These need no plug-in.
namespace restride::files::hdf5 {

/// Runs an action under the lock, and names the file in its errors.
using Guard = std::function<void(const std::function<void()>&)>;

/// The filters of a chunked dataset as codecs, unless one is no codec or its bytes need a conversion.
[[nodiscard]] std::optional<Codecs> codecs_of(hid_t dataset);

/// For `ArrayInfo::chunking`. Null for a contiguous dataset that has nothing to tell.
[[nodiscard]] std::shared_ptr<const Chunking> chunking_of(hid_t dataset, hid_t creation, const ArrayInfo& array,
                                                          bool is_plain);

/// Replaces the filters by those of `chunking`.
void set_filters(hid_t creation, const Chunking& chunking, std::int64_t element_size, const Extents& chunk);
/// Lets a dataset be made though a filter's plug-in is missing.
void make_filters_optional(hid_t creation);

// For a dataset that has `codecs_of`. These are made under the lock, and used without it.
[[nodiscard]] std::unique_ptr<ChunkReader> chunk_reader(const Id& dataset, std::int64_t file_size, const Budget& budget,
                                                        const Guard& guard);
[[nodiscard]] std::unique_ptr<ChunkWriter> chunk_writer(const Id& dataset, bool omits_fill, const Budget& budget,
                                                        const Guard& guard);

}  // namespace restride::files::hdf5
