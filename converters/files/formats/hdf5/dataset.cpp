#include "files/formats/hdf5/dataset.hpp"

#include <algorithm>
#include <cstring>

#include "files/formats/hdf5/element_types.hpp"

namespace restride::files::hdf5 {
namespace {

Id space_of(const Box& box) { return simple_space({box.count.begin(), box.count.end()}); }

}  // namespace

Extents chunk_of(hid_t creation) {
  if (H5Pget_layout(creation) != H5D_CHUNKED) {
    return {};
  }
  Dims chunk(H5S_MAX_RANK);
  const int rank = check(H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data()));
  return {chunk.begin(), chunk.begin() + rank};
}

std::int64_t chunk_limit(std::int64_t memory) {
  return std::clamp(memory / 2, std::int64_t{4} << 20, std::int64_t{0xffffffff});
}

void select(hid_t space, const Box& box, const Extents& origin) {
  if (box.start.empty()) {
    return;
  }
  Dims start(box.start.begin(), box.start.end());
  for (std::size_t axis = 0; axis < origin.size(); ++axis) {
    start[axis] -= static_cast<hsize_t>(origin[axis]);
  }
  const Dims block(box.count.begin(), box.count.end());
  const Dims once(block.size(), 1);
  check(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, once.data(), block.data()));
}

Dataset::Dataset(hid_t file, Address address, std::int64_t memory)
    : id_(open_object(file, address)),
      type_(memory_type(Id(H5Dget_type(id_)))),
      space_(H5Dget_space(id_)),
      fill_(H5Tget_size(type_)) {
  const Dims dims = dims_of(space_);
  shape_.assign(dims.begin(), dims.end());
  const Id creation(H5Dget_create_plist(id_));
  H5D_fill_value_t defined{};
  H5D_fill_time_t time{};
  check(H5Pfill_value_defined(creation, &defined));
  check(H5Pget_fill_time(creation, &time));
  fills_ = defined != H5D_FILL_VALUE_UNDEFINED && time != H5D_FILL_TIME_NEVER;
  if (fills_) {
    check(H5Pget_fill_value(creation, type_, fill_.data()));
  }

  chunk_ = chunk_of(creation);
  if (!chunk_.empty()) {
    // A chunk that does not fit in the cache would be unpacked again for each part of it.
    const std::int64_t bytes = checked_bytes(std::ssize(fill_), chunk_);
    const std::int64_t cache = std::max(memory / 2, bytes <= chunk_limit(memory) ? bytes : 0);
    const Id access(H5Pcreate(H5P_DATASET_ACCESS));
    check(H5Pset_chunk_cache(access, 1021, static_cast<std::size_t>(cache), H5D_CHUNK_CACHE_W0_DEFAULT));
    id_.close();
    id_ = open_object(file, address, access);
  }
}

void Dataset::read(const Box& box, std::span<std::byte> buffer) {
  if (!fills_) {
    std::ranges::fill(buffer, std::byte{});
  }
  const Id memory = space_of(box);
  for_each_piece(box, chunk_, [&](const Box& piece) {
    if (inflater_ && inflater_->read(piece, box, buffer)) {
      return;
    }
    select(memory, piece, box.start);
    select(space_, piece);
    check(H5Dread(id_, type_, memory, space_, H5P_DEFAULT, buffer.data()));
  });
}

void Dataset::write(const Box& box, std::span<const std::byte> bytes, bool keep_sparse) {
  const Id memory = space_of(box);
  for_each_piece(box, chunk_, [&](const Box& piece) {
    if (!keep_sparse || !is_fill(box, piece, bytes)) {
      select(memory, piece, box.start);
      select(space_, piece);
      check(H5Dwrite(id_, type_, memory, space_, H5P_DEFAULT, bytes.data()));
    }
  });
}

bool Dataset::is_fill(const Box& box, const Box& piece, std::span<const std::byte> bytes) const {
  Box within = piece;
  bool result = true;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    within.start[axis] -= box.start[axis];
    // Where HDF5 does not fill, a chunk is written whole or not at all.
    const std::int64_t extent = chunk_.empty() ? shape_[axis] : chunk_[axis];
    const std::int64_t first = piece.start[axis] / extent * extent;
    result = result && (fills_ || piece.count[axis] == std::min(extent, shape_[axis] - first));
  }
  const std::size_t size = fill_.size();
  for_each_run(box.count, within, [&](std::int64_t first, std::int64_t count) {
    const std::byte* run = &bytes[static_cast<std::size_t>(first) * size];
    result = result && std::memcmp(run, fill_.data(), size) == 0 &&
             std::memcmp(run, run + size, static_cast<std::size_t>(count - 1) * size) == 0;
  });
  return result;
}

std::optional<std::int64_t> plain_offset(hid_t dataset, hid_t type, std::int64_t bytes) {
  const haddr_t offset = H5Dget_offset(dataset);
  if (!std::in_range<std::int64_t>(offset) || std::cmp_not_equal(H5Dget_storage_size(dataset), bytes) ||
      check(H5Tequal(type, memory_type(type))) == 0) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(offset);
}

std::optional<std::int64_t> allocate_if_small(hid_t dataset, hid_t type, std::int64_t bytes) {
  constexpr std::int64_t small = std::int64_t{1} << 15;
  if (bytes == 0 || bytes > small) {
    return std::nullopt;
  }
  // Asking for early allocation instead would change the dataset's recorded properties.
  const std::vector<std::byte> zeros(static_cast<std::size_t>(bytes));
  check(H5Dwrite(dataset, memory_type(type), H5S_ALL, H5S_ALL, H5P_DEFAULT, zeros.data()));
  return plain_offset(dataset, type, bytes);
}

}  // namespace restride::files::hdf5
