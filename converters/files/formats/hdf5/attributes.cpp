#include "files/formats/hdf5/attributes.hpp"

#include <algorithm>

namespace restride::files::hdf5 {
namespace {

using Entries = std::vector<std::pair<H5O_msg_crt_idx_t, std::string>>;

herr_t collect(hid_t /*object*/, const char* name, const H5A_info_t* info, void* entries) noexcept {
  try {
    static_cast<Entries*>(entries)->emplace_back(info->corder_valid ? info->corder : 0, name);
    return 0;
  } catch (...) {
    return -1;
  }
}

}  // namespace

std::vector<std::string> attribute_names(hid_t object) {
  Entries entries;
  check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &entries));
  std::ranges::sort(entries);
  std::vector<std::string> names;
  for (auto& entry : entries) {
    names.push_back(std::move(entry.second));
  }
  return names;
}

bool has_attribute(hid_t object, const char* name) { return check(H5Aexists(object, name)) > 0; }

std::optional<std::string> read_text(hid_t object, const char* name) {
  if (!has_attribute(object, name)) {
    return std::nullopt;
  }
  const Id attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Id type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))) != 1) {
    return std::nullopt;
  }
  if (check(H5Tis_variable_str(type)) > 0) {
    char* text = nullptr;
    check(H5Aread(attribute, type, static_cast<void*>(&text)));
    return take_string(text);
  }
  std::string text(H5Tget_size(type), '\0');
  check(H5Aread(attribute, type, text.data()));
  return text.substr(0, text.find('\0'));
}

void write_text(hid_t object, const std::string& name, const std::string& text) {
  const Id type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  const Id attribute(H5Acreate2(object, name.c_str(), type, simple_space({}), H5P_DEFAULT, H5P_DEFAULT));
  const char* characters = text.c_str();
  check(H5Awrite(attribute, type, static_cast<const void*>(&characters)));
}

}  // namespace restride::files::hdf5
