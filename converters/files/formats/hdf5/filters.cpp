#include "files/formats/hdf5/filters.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "files/formats/hdf5/plugins.hpp"

namespace restride::files::hdf5 {
namespace {

struct Known {
  H5Z_filter_t id;
  std::string_view name;
  bool lossless;  ///< For any type and any chunk.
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
    Known{blosc_filter, "Blosc", true},
    Known{32004, "LZ4", true},
    Known{bitshuffle_filter, "bitshuffle", true},
    Known{32013, "ZFP", false},
    Known{32015, "Zstandard", true},
    Known{32017, "SZ", false},
    Known{32018, "FCIDECOMP", false},
    Known{32024, "SZ3", false},
    Known{blosc2_filter, "Blosc2", true},
    Known{32028, "SPERR", false},
    Known{32033, "HTJ2K", false},
};

bool is_lossless(const Step& step, const Known* entry) {
  if (step.id == H5Z_FILTER_SCALEOFFSET) {
    // Integers lose nothing where it chooses the number of bits itself.
    return step.values[0] == H5Z_SO_INT && step.values[1] == 0;
  }
  // Blosc2's filters up to 3 are shuffles and delta, and 4 cuts precision. Its codecs past 5 are plug-ins, such as ZFP.
  return entry != known.end() && entry->lossless &&
         (step.id != blosc2_filter || (step.values[5] <= 3 && step.values[6] <= 5));
}

}  // namespace

unsigned filter_count(hid_t creation) { return static_cast<unsigned>(check(H5Pget_nfilters(creation))); }

std::vector<Filter> filters_of(hid_t creation) {
  std::vector<Filter> filters;
  const unsigned count = filter_count(creation);
  for (unsigned position = 0; position < count; ++position) {
    const Step step(creation, position);
    const H5Z_filter_t id = step.id;
    unsigned abilities = 0;
    if (H5Zfilter_avail(id) > 0) {
      check(H5Zget_filter_info(id, &abilities));
    }
    const auto* entry = std::ranges::find(known, id, &Known::id);
    const bool lossless = is_lossless(step, entry);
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
