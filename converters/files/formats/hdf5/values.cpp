#include "files/formats/hdf5/values.hpp"

#include <array>
#include <cstring>

#include "files/formats/hdf5/element_types.hpp"

namespace restride::files::hdf5 {

Values::Values(hid_t type, hid_t space)
    : type_(type),
      space_(space),
      bytes_(static_cast<std::size_t>(
          checked_bytes(static_cast<std::int64_t>(H5Tget_size(type)),
                        std::array<std::int64_t, 1>{check(H5Sget_simple_extent_npoints(space))}))) {}

Values::~Values() {
  if (!bytes_.empty()) {
    reclaim(type_, space_, bytes_.data());
  }
}

void for_each_reference(hid_t type, std::span<std::byte> values,
                        const std::function<void(H5R_type_t, std::span<std::byte>)>& visit) {
  if (!has_references(type)) {
    return;
  }
  const std::size_t size = H5Tget_size(type);
  const auto each = [&](const auto& action) {
    for (std::size_t offset = 0; offset < values.size(); offset += size) {
      action(values.subspan(offset, size));
    }
  };
  switch (H5Tget_class(type)) {
    case H5T_ARRAY:
      for_each_reference(Id(H5Tget_super(type)), values, visit);
      break;
    case H5T_VLEN: {
      const Id base(H5Tget_super(type));
      each([&](std::span<std::byte> value) {
        hvl_t sequence{};
        std::memcpy(&sequence, value.data(), sizeof sequence);
        for_each_reference(base, {static_cast<std::byte*>(sequence.p), sequence.len * H5Tget_size(base)}, visit);
      });
      break;
    }
    case H5T_COMPOUND:
      for (unsigned member = 0; member < static_cast<unsigned>(check(H5Tget_nmembers(type))); ++member) {
        const Id part(H5Tget_member_type(type, member));
        each([&](std::span<std::byte> value) {
          for_each_reference(part, value.subspan(H5Tget_member_offset(type, member), H5Tget_size(part)), visit);
        });
      }
      break;
    default: {
      const bool is_object = check(H5Tequal(type, H5T_STD_REF_OBJ)) > 0;
      if (!is_object && check(H5Tequal(type, H5T_STD_REF_DSETREG)) == 0) {
        throw Error(ErrorCode::unsupported,
                    "it holds references of the type H5T_STD_REF, which restride cannot carry over; convert the "
                    "arrays into another format, or store the references as H5T_STD_REF_OBJ");
      }
      each([&](std::span<std::byte> value) { visit(is_object ? H5R_OBJECT : H5R_DATASET_REGION, value); });
    }
  }
}

}  // namespace restride::files::hdf5
