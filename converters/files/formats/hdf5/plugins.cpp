#include "files/formats/hdf5/plugins.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "files/formats/hdf5/filters.hpp"

namespace restride::files::hdf5 {
namespace {

/// What the plug-in's `set_local` would do.
template <H5Z_filter_t Filter>
herr_t complete_parameters(hid_t creation, hid_t type, hid_t /*space*/) noexcept {
  std::array<unsigned, 16> values{};
  std::array<hsize_t, H5S_MAX_RANK> chunk{};
  std::size_t count = 8;
  unsigned flags = 0;
  const int rank = H5Pget_chunk(creation, chunk.size(), chunk.data());
  if (rank < 0 || H5Pget_filter_by_id2(creation, Filter, &flags, &count, values.data(), 0, nullptr, nullptr) < 0) {
    return -1;
  }
  count = std::min<std::size_t>(count, 8);
  const auto size = static_cast<unsigned>(H5Tget_size(type));
  if (Filter == bitshuffle_filter) {
    std::shift_right(values.begin(), values.end(), 3);
    std::ranges::copy(std::array{0U, 5U, size}, values.begin());  // Its version, and the element size.
    return H5Pmodify_filter(creation, Filter, flags, count + 3, values.data());
  }
  values[2] = size > 255 ? 1 : size;  // Blosc shuffles no larger element.
  values[3] = size;
  for (int axis = 0; axis < rank; ++axis) {
    values[3] *= chunk[axis];
  }
  count = std::max<std::size_t>(count, 4);
  if (Filter == blosc2_filter && count == 7 && rank > 1 && rank <= 8) {
    values[7] = rank;
    std::copy_n(chunk.begin(), rank, &values[8]);
    count = 8 + rank;
  }
  return H5Pmodify_filter(creation, Filter, flags, count, values.data());
}

/// The filter as a loaded plug-in defines it, or null. HDF5 has no call that tells.
const H5Z_class2_t* find_plugin(H5Z_filter_t id) {
  std::vector<std::string> paths;
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  for (const std::string& path : paths) {
    void* library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) {
      continue;
    }
    const auto kind = reinterpret_cast<H5PL_type_t (*)()>(::dlsym(library, "H5PLget_plugin_type"));
    const auto info = reinterpret_cast<const H5Z_class2_t* (*)()>(::dlsym(library, "H5PLget_plugin_info"));
    if (kind != nullptr && info != nullptr && kind() == H5PL_TYPE_FILTER && info()->version == H5Z_CLASS_T_VERS &&
        info()->id == id) {
      return info();  // It stays loaded.
    }
    ::dlclose(library);
  }
  return nullptr;
}

}  // namespace

void reset_parameters(hid_t creation) {
  for (unsigned position = 0; position < filter_count(creation); ++position) {
    const Step step(creation, position);
    const std::size_t count = std::min(step.count, step.values.size());
    if (step.id == bitshuffle_filter && count >= 3 && H5Zfilter_avail(step.id) > 0) {
      // It puts its version and the element size in front of what it is given.
      check(H5Pmodify_filter(creation, step.id, step.flags, count - 3, &step.values[3]));
    } else if (step.id == blosc2_filter && count > 7 && H5Zfilter_avail(step.id) > 0) {
      // It appends the shape of the chunk, but would leave the old one if the new has one axis.
      check(H5Pmodify_filter(creation, step.id, step.flags, 7, step.values.data()));
    }
  }
}

OwnParameters::OwnParameters(hid_t creation) {
  static std::map<H5Z_filter_t, const H5Z_class2_t*> plugins;  // The library's lock guards it.
  for (unsigned position = 0; position < filter_count(creation); ++position) {
    const H5Z_filter_t id = Step(creation, position).id;
    if ((id != blosc_filter && id != bitshuffle_filter && id != blosc2_filter) || H5Zfilter_avail(id) <= 0) {
      continue;
    }
    if (!plugins.contains(id)) {
      plugins[id] = find_plugin(id);
    }
    if (const H5Z_class2_t* plugin = plugins[id]) {
      H5Z_class2_t own = *plugin;
      own.can_apply = nullptr;
      own.set_local = id == blosc_filter    ? complete_parameters<blosc_filter>
                      : id == blosc2_filter ? complete_parameters<blosc2_filter>
                                            : complete_parameters<bitshuffle_filter>;
      replaced_.push_back(plugin);
      H5Zregister(&own);
    }
  }
}

// Others in the process may use the same HDF5.
OwnParameters::~OwnParameters() { std::ranges::for_each(replaced_, H5Zregister); }

}  // namespace restride::files::hdf5
