#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "files/formats/hdf5/filters.hpp"

extern "C" {
#include <lzf.h>
}

namespace restride::files::hdf5 {
namespace {

constexpr H5Z_filter_t lzf_id = 32000;

/// h5py's three parameters: the filter's revision, LZF's version, and the bytes in a chunk.
herr_t set_parameters(hid_t creation, hid_t type, hid_t /*space*/) {
  std::array<hsize_t, H5S_MAX_RANK> chunk{};
  const int rank = H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data());
  hsize_t bytes = H5Tget_size(type);
  for (int axis = 0; axis < rank; ++axis) {
    bytes *= chunk[axis];
  }
  const std::array<unsigned, 3> values{4, LZF_VERSION, static_cast<unsigned>(bytes)};
  // Optional, because a chunk that does not shrink is stored as it is.
  return H5Pmodify_filter(creation, lzf_id, H5Z_FLAG_OPTIONAL, values.size(), values.data());
}

std::size_t apply(unsigned flags, std::size_t count, const unsigned* values, std::size_t size, std::size_t* capacity,
                  void** buffer) {
  const bool expands = (flags & H5Z_FLAG_REVERSE) != 0;
  // The stated size is only a hint: old files have none, and an earlier filter may have changed it.
  for (std::size_t room = std::max<std::size_t>(size, expands && count >= 3 ? values[2] : 0);
       room > 0 && room <= UINT_MAX; room *= 2) {
    void* result = H5allocate_memory(room, false);
    if (result == nullptr) {
      break;
    }
    const auto run = expands ? lzf_decompress : lzf_compress;
    if (const unsigned length = run(*buffer, static_cast<unsigned>(size), result, static_cast<unsigned>(room))) {
      H5free_memory(std::exchange(*buffer, result));
      *capacity = room;
      return length;
    }
    const bool needs_room = expands && errno == E2BIG;
    H5free_memory(result);
    if (!needs_room) {
      break;
    }
  }
  return 0;
}

}  // namespace

bool register_lzf() noexcept {
  static const H5Z_class2_t filter{H5Z_CLASS_T_VERS, lzf_id, 1, 1, "lzf", nullptr, set_parameters, apply};
  return H5Zfilter_avail(lzf_id) > 0 || H5Zregister(&filter) >= 0;
}

}  // namespace restride::files::hdf5
