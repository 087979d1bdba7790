#include "files/formats/hdf5/filters.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace restride::files::hdf5 {
namespace {

struct Known {
  H5Z_filter_t id;
  std::string_view name;
  bool lossless;
};

constexpr std::array known{
    Known{H5Z_FILTER_DEFLATE, "gzip", true},
    Known{H5Z_FILTER_SHUFFLE, "shuffle", true},
    Known{H5Z_FILTER_FLETCHER32, "fletcher32", true},
    Known{H5Z_FILTER_SZIP, "szip", true},
    Known{H5Z_FILTER_NBIT, "n-bit", true},
    Known{H5Z_FILTER_SCALEOFFSET, "scale-offset", false},
    Known{307, "bzip2", true},
    Known{32000, "LZF", true},
    Known{32001, "Blosc", true},
    Known{32004, "LZ4", true},
    Known{32008, "bitshuffle", true},
    Known{32013, "ZFP", false},
    Known{32015, "Zstandard", true},
};

}  // namespace

std::vector<Filter> filters_of(hid_t creation) {
  std::vector<Filter> filters;
  const auto count = static_cast<unsigned>(check(H5Pget_nfilters(creation)));
  for (unsigned position = 0; position < count; ++position) {
    std::array<unsigned, 2> values{};
    std::size_t value_count = values.size();
    unsigned flags = 0;
    const H5Z_filter_t id =
        check(H5Pget_filter2(creation, position, &flags, &value_count, values.data(), 0, nullptr, nullptr));
    unsigned abilities = 0;
    if (H5Zfilter_avail(id) > 0) {
      check(H5Zget_filter_info(id, &abilities));
    }
    const auto* entry = std::ranges::find(known, id, &Known::id);
    // Integers lose nothing to scale-offset where it chooses the number of bits itself.
    const bool lossless = (entry != known.end() && entry->lossless) ||
                          (id == H5Z_FILTER_SCALEOFFSET && values[0] == H5Z_SO_INT && values[1] == 0);
    filters.push_back(
        {id, "filter " + std::to_string(id) + (entry == known.end() ? "" : " (" + std::string(entry->name) + ")"),
         (abilities & H5Z_FILTER_CONFIG_DECODE_ENABLED) != 0,
         lossless && (abilities & H5Z_FILTER_CONFIG_ENCODE_ENABLED) != 0});
  }
  return filters;
}

std::string unreadable_filter(hid_t creation) {
  for (const Filter& filter : filters_of(creation)) {
    if (!filter.readable) {
      return filter.name + ", which is not installed; name the folder of its plug-in in HDF5_PLUGIN_PATH";
    }
  }
  return {};
}

}  // namespace restride::files::hdf5
