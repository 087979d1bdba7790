#include "files/formats/hdf5/objects.hpp"

#include <algorithm>
#include <cstdint>

namespace restride::files::hdf5 {
namespace {

#if H5_VERSION_GE(1, 12, 0)
using LinkInfo = H5L_info2_t;
constexpr auto iterate_links = H5Literate2;

Address target_of(hid_t group, const LinkInfo& info) {
  haddr_t address = 0;
  check(H5VLnative_token_to_addr(group, info.u.token, &address));
  return address;
}
#else
using LinkInfo = H5L_info_t;
constexpr auto iterate_links = H5Literate;

Address target_of(hid_t /*group*/, const LinkInfo& info) { return info.u.address; }
#endif

using FoundLinks = std::vector<std::pair<std::string, LinkInfo>>;

herr_t collect_link(hid_t /*group*/, const char* name, const LinkInfo* info, void* entries) noexcept {
  try {
    static_cast<FoundLinks*>(entries)->emplace_back(name, *info);
    return 0;
  } catch (...) {
    return -1;
  }
}

}  // namespace

std::vector<Link> links_of(hid_t group) {
  FoundLinks entries;
  check(iterate_links(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect_link, &entries));
  std::ranges::sort(entries, {}, [](const auto& entry) {
    return std::pair(entry.second.corder_valid ? entry.second.corder : 0, std::string_view(entry.first));
  });
  std::vector<Link> links;
  links.reserve(entries.size());
  for (auto& [name, info] : entries) {
    Link link{std::move(name), info.type, info.cset, 0, {}};
    if (link.type == H5L_TYPE_HARD) {
      link.target = target_of(group, info);
    } else {
      link.value.resize(info.u.val_size);
      check(H5Lget_val(group, link.name.c_str(), link.value.data(), link.value.size(), H5P_DEFAULT));
    }
    links.push_back(std::move(link));
  }
  return links;
}

Address address_of(hid_t location, const std::string& name) {
  Address address = 0;
  check(H5Rcreate(&address, location, name.c_str(), H5R_OBJECT, -1));
  return address;
}

Id open_object(hid_t file, Address address, hid_t access) {
  return Id(H5Rdereference2(file, access, H5R_OBJECT, &address));
}

std::string member_path(const std::string& group, const std::string& name) {
  return group == "/" ? name : group + "/" + name;
}

std::string comment_of(hid_t object) {
  return fetch_string([&](char* text, std::size_t size) { return H5Oget_comment(object, text, size); });
}

}  // namespace restride::files::hdf5
