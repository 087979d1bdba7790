#include "files/formats/hdf5/inflater.hpp"

#include <algorithm>

#include "files/formats/hdf5/dataset.hpp"
#include "files/formats/hdf5/element_types.hpp"
#include "files/formats/hdf5/filters.hpp"

namespace restride::files::hdf5 {
namespace {

constexpr std::int64_t cursor_bytes = 64 << 10;  // With zlib's own window.

std::int64_t position(const Extents& point, const Extents& origin, const Extents& shape) {
  std::int64_t result = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    result = (result * shape[axis]) + point[axis] - origin[axis];
  }
  return result;
}

}  // namespace

bool Inflater::suits(hid_t dataset) {
  const Id creation(H5Dget_create_plist(dataset));
  const Id type(H5Dget_type(dataset));
  const std::vector<Filter> filters = filters_of(creation);
  unsigned options = 0;
  return (filters.size() == 1 || (filters.size() == 2 && filters.front().id == H5Z_FILTER_SHUFFLE)) &&
         filters.back().id == H5Z_FILTER_DEFLATE && H5Pget_chunk_opts(creation, &options) >= 0 && options == 0 &&
         H5Tequal(type, memory_type(type)) > 0;
}

Inflater::Inflater(const InputFile& file, hid_t dataset, std::int64_t memory)
    : file_(&file),
      dataset_(dataset),
      element_size_(static_cast<std::int64_t>(H5Tget_size(Id(H5Dget_type(dataset))))),
      most_cursors_(static_cast<std::size_t>(chunk_limit(memory) / cursor_bytes)) {
  const Dims dims = dims_of(Id(H5Dget_space(dataset)));
  const Id creation(H5Dget_create_plist(dataset));
  shape_.assign(dims.begin(), dims.end());
  chunk_ = chunk_of(creation);
  planes_ = H5Pget_nfilters(creation) == 2 ? element_size_ : 1;
}

Inflater::~Inflater() = default;

bool Inflater::read(const Box& piece, const Box& box, std::span<std::byte> buffer) {
  Extents corner = piece.start;
  Box row = piece;  // A run in the chunk and in the buffer alike.
  bool whole_rows = true;
  bool ends_chunk = true;
  for (std::size_t axis = chunk_.size(); axis-- > 0;) {
    corner[axis] -= corner[axis] % chunk_[axis];
    row.count[axis] = whole_rows ? chunk_[axis] : 1;
    whole_rows = whole_rows && piece.count[axis] == chunk_[axis] && piece.count[axis] == box.count[axis];
    ends_chunk =
        ends_chunk && piece.start[axis] + piece.count[axis] == std::min(corner[axis] + chunk_[axis], shape_[axis]);
  }
  unsigned skipped_filters = 0;
  haddr_t address = HADDR_UNDEF;
  hsize_t size = 0;
  check(H5Dget_chunk_info_by_coord(dataset_, Dims(corner.begin(), corner.end()).data(), &skipped_filters, &address,
                                   &size));
  if (address == HADDR_UNDEF || skipped_filters != 0) {
    return false;
  }

  const std::int64_t width = element_size_ / planes_;
  const std::int64_t plane_bytes = checked_bytes(width, chunk_);
  for (std::int64_t plane = 0; plane < planes_; ++plane) {
    const auto offset_of = [&](const Box& part) {
      return (plane * plane_bytes) + (position(part.start, corner, chunk_) * width);
    };
    const std::pair key(address, plane);
    if (cursors_.size() >= most_cursors_ && !cursors_.contains(key)) {
      cursors_.erase(std::prev(cursors_.end()));
    }
    std::unique_ptr<ZlibCursor>& cursor = cursors_[key];
    if (!cursor || cursor->is_past(offset_of(piece))) {
      cursor = std::make_unique<ZlibCursor>(*file_, address, size);
    }
    for_each_piece(piece, row.count, [&](const Box& run) {
      std::byte* to = &buffer[(position(run.start, box.start, box.count) * element_size_) + plane];
      cursor->copy(offset_of(run), run.elements() * width, to, planes_);
    });
    if (ends_chunk) {
      if (plane == planes_ - 1) {
        cursor->finish(planes_ * plane_bytes);
      }
      cursors_.erase(key);
    }
  }
  return true;
}

}  // namespace restride::files::hdf5
