#pragma once

#include <string>
#include <vector>

#include "files/formats/hdf5/library.hpp"

namespace restride::files::hdf5 {

/// Identifies a group, dataset or named type within its file. It is also the value of an object reference.
using Address = hobj_ref_t;

struct Link {
  std::string name;
  H5L_type_t type;
  H5T_cset_t encoding;
  Address target;     ///< Of a hard link.
  std::string value;  ///< Of any other link, as HDF5 packs it.
};

[[nodiscard]] Address address_of(hid_t location, const std::string& name = ".");
[[nodiscard]] Id open_object(hid_t file, Address address, hid_t access = H5P_DEFAULT);

/// In creation order if that is tracked, and otherwise by name.
[[nodiscard]] std::vector<Link> links_of(hid_t group);

/// Paths have no leading slash, except that the root's is `/`.
[[nodiscard]] std::string member_path(const std::string& group, const std::string& name);

[[nodiscard]] std::string comment_of(hid_t object);

}  // namespace restride::files::hdf5
