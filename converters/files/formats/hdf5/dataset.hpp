#pragma once

#include <functional>
#include <optional>
#include <span>

#include "files/formats/hdf5/inflater.hpp"
#include "files/formats/hdf5/objects.hpp"
#include "files/model/box.hpp"

namespace restride::files::hdf5 {

/// Empty unless the dataset is chunked.
[[nodiscard]] Extents chunk_of(hid_t creation);

/// The largest chunk, in bytes, that HDF5 may hold whole with this share of the memory budget. It needs a few copies.
[[nodiscard]] std::int64_t chunk_limit(std::int64_t memory);

/// Selects `box`, in a space whose first element is at `origin`.
void select(hid_t space, const Box& box, const Extents& origin = {});

/// Reads or writes plain elements by box, in the dataset's `memory_type`.
///
/// It goes a chunk at a time, because HDF5 takes kilobytes for each chunk that one call touches.
class Dataset {
 public:
  Dataset(hid_t file, Address address, std::int64_t memory);

  /// From now on, reads go through an `Inflater`, which must suit the dataset.
  void stream_from(const InputFile& file, std::int64_t memory) {
    inflater_ = std::make_unique<Inflater>(file, id_, memory);
  }
  void read(const Box& box, std::span<std::byte> buffer);
  /// With `keep_sparse`, chunks that hold only the fill value stay unallocated.
  void write(const Box& box, std::span<const std::byte> bytes, bool keep_sparse);
  void close() { id_.close(); }

 private:
  [[nodiscard]] bool is_fill(const Box& box, const Box& piece, std::span<const std::byte> bytes) const;

  Id id_;
  std::unique_ptr<Inflater> inflater_;
  Id type_;
  Id space_;
  Extents shape_;
  Extents chunk_;
  std::vector<std::byte> fill_;
  /// Whether HDF5 supplies `fill_` for what was never written. If not, it leaves the buffer as it is.
  bool fills_ = false;
};

// Opening a dataset costs HDF5 more than moving a small one does. So where a dataset's elements are one run of the
// file's bytes, that run is read or written directly.

/// Where the `bytes` of a movable dataset start in its file, if they lie there in one run, just as they are in memory.
[[nodiscard]] std::optional<std::int64_t> plain_offset(hid_t dataset, hid_t type, std::int64_t bytes);

/// Gives a new, unchunked dataset its room if it is small, and then returns its `plain_offset`.
[[nodiscard]] std::optional<std::int64_t> allocate_if_small(hid_t dataset, hid_t type, std::int64_t bytes);

}  // namespace restride::files::hdf5
