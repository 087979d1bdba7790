#pragma once

#include <unordered_map>

#include "files/formats/hdf5/objects.hpp"
#include "files/model/reader.hpp"

namespace restride::files::hdf5 {

// Two of the reasons in `ArrayInfo::immovable`.
inline constexpr const char* is_virtual = "is a virtual dataset, whose elements lie in other datasets";
inline constexpr const char* is_external = "keeps its elements in an external file";

/// How one of `Contents::arrays` is stored.
struct Stored {
  Address address = 0;
  Extents chunk{};
  bool filtered = false;
  bool has_codecs = false;  ///< As `codecs_of`.
  bool inflatable = false;  ///< As `Inflater::suits`.
  bool labelled = false;    ///< Whether its axes have labels or scales.
  bool is_scale = false;
  std::optional<std::int64_t> offset{};  ///< As `plain_offset`.
  /// The dataset's own shape, if it is a netCDF variable that stops short of the end of a dimension.
  std::optional<Extents> short_shape{};
};

struct Survey {
  Contents contents;
  std::vector<Stored> stored;  ///< One for each array.
  std::vector<Address> virtual_datasets;
  std::unordered_map<std::string, Address> groups;
};

/// Lists each dataset that hard links lead to, once, under the first of its shortest paths, and all else that the
/// file holds. No other kind of link is followed.
[[nodiscard]] Survey survey(hid_t file, const std::string& path);

}  // namespace restride::files::hdf5
