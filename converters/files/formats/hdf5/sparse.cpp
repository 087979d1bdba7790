#include "files/formats/hdf5/sparse.hpp"

#include <algorithm>
#include <chrono>

#include "files/formats/hdf5/dataset.hpp"

namespace restride::files::hdf5 {
namespace {

using Clock = std::chrono::steady_clock;

/// The number of the chunk that has `position` in HDF5's index, or -1.
std::int64_t indexed_chunk(hid_t dataset, hid_t space, const Grid& chunks, std::size_t position) {
  Dims corner(chunks.shape.size());
  unsigned skipped_filters = 0;
  haddr_t address = HADDR_UNDEF;
  hsize_t size = 0;
  const bool found =
      H5Dget_chunk_info(dataset, space, position, corner.data(), &skipped_filters, &address, &size) >= 0 &&
      std::ranges::equal(corner, chunks.shape, [](hsize_t at, std::int64_t end) { return std::cmp_less(at, end); });
  return found ? chunks.number_at({corner.begin(), corner.end()}) : -1;
}

/// Up to `count` chunks that exist, in rising order. Asking whether one exists is quick, and asking for the next walks
/// the index from its start. So with `leaps`, a gap is leapt once searching it has taken as long as the last leap did.
std::vector<std::int64_t> find_chunks(hid_t dataset, hid_t space, const Grid& chunks, std::size_t count, bool leaps) {
  std::vector<std::int64_t> found;
  Clock::duration leap_time{};
  Clock::time_point gap_start = Clock::now();
  for (std::int64_t next = 0; found.size() < count && next < chunks.size();) {
    if (stored_bytes(dataset, chunks[next].start) > 0) {
      found.push_back(next++);
      gap_start = Clock::now();
    } else if (const Clock::time_point now = Clock::now(); leaps && now - gap_start > leap_time) {
      const std::int64_t target = indexed_chunk(dataset, space, chunks, found.size());
      if (target <= next) {
        break;
      }
      next = target;
      leap_time = Clock::now() - now;
    } else {
      ++next;
    }
  }
  return found;
}

}  // namespace

bool is_sparse(hid_t dataset) {
  if (H5Dget_offset(dataset) != HADDR_UNDEF) {
    return false;  // Contiguous and allocated. This is much quicker to ask than its properties.
  }
  const Extents chunk = chunk_of(Id(H5Dget_create_plist(dataset)));
  if (chunk.empty()) {
    return H5Dget_storage_size(dataset) == 0;
  }
  const Id space(H5Dget_space(dataset));
  const Dims dims = dims_of(space);
  hsize_t all = 1;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    all *= (dims[axis] + chunk[axis] - 1) / chunk[axis];
  }
  hsize_t allocated = 0;
  check(H5Dget_num_chunks(dataset, space, &allocated));
  return allocated < all;
}

hsize_t stored_bytes(hid_t dataset, const Extents& corner) {
  hsize_t bytes = 0;
  // Some versions of HDF5 report a chunk that was never written as a failure.
  return H5Dget_chunk_storage_size(dataset, Dims(corner.begin(), corner.end()).data(), &bytes) < 0 ? 0 : bytes;
}

std::uint32_t read_raw_chunk(hid_t dataset, const Extents& corner, std::span<std::byte> bytes) {
  const Dims offset(corner.begin(), corner.end());
  std::uint32_t skipped_filters = 0;
#if H5_VERSION_GE(2, 0, 0)
  std::size_t size = bytes.size();
  check(H5Dread_chunk2(dataset, H5P_DEFAULT, offset.data(), &skipped_filters, bytes.data(), &size));
#else
  check(H5Dread_chunk(dataset, H5P_DEFAULT, offset.data(), &skipped_filters, bytes.data()));
#endif
  return skipped_filters;
}

std::optional<Written> written_chunks(hid_t dataset) {
  const Id space(H5Dget_space(dataset));
  const Dims dims = dims_of(space);
  const Grid chunks{{dims.begin(), dims.end()}, chunk_of(Id(H5Dget_create_plist(dataset)))};
  if (product(chunks.shape) == 0) {
    return std::nullopt;
  }
  if (chunks.tile.empty()) {
    return is_sparse(dataset) ? std::optional(Written{{chunks.shape, chunks.shape}, {}}) : std::nullopt;
  }
  hsize_t count = 0;
  check(H5Dget_num_chunks(dataset, space, &count));
  if (std::cmp_greater(count, chunks.size() / 4)) {
    return std::nullopt;
  }
  // Not every kind of index is in this order, and some versions of HDF5 misreport its places. The count tells.
  for (const bool leaps : {true, false}) {
    if (std::vector<std::int64_t> numbers = find_chunks(dataset, space, chunks, count, leaps);
        numbers.size() == count) {
      return Written{chunks, std::move(numbers)};
    }
  }
  throw Error(ErrorCode::bad_file, "the index of its chunks is damaged; copy or download the file again");
}

}  // namespace restride::files::hdf5
