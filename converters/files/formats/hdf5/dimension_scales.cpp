#include "files/formats/hdf5/dimension_scales.hpp"

#include <algorithm>
#include <cstring>

#include "files/formats/hdf5/blueprint.hpp"

namespace restride::files::hdf5 {
namespace {

const ArrayPlan* conversion_of(Address dataset, const Plans& plans) {
  const auto found = plans.find(dataset);
  return found != plans.end() && found->second->converted ? found->second : nullptr;
}

/// A new axis gets zeros, which are an empty label and an empty list of scales.
std::vector<std::byte> permuted(std::span<const std::byte> values, std::size_t size, const std::vector<int>& axes) {
  std::vector<std::byte> result(axes.size() * size);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis] >= 0) {
      std::memcpy(&result[axis * size], &values[axes[axis] * size], size);
    }
  }
  return result;
}

/// Each user is a record of a reference and an axis number.
std::vector<std::byte> renumbered(hid_t type, std::span<const std::byte> users, const Plans& plans) {
  const Id number_type(H5Tget_member_type(type, 1));
  const std::size_t size = H5Tget_size(type);
  std::vector<std::byte> result;
  for (; !users.empty(); users = users.subspan(size)) {
    std::vector user(users.begin(), users.begin() + static_cast<std::ptrdiff_t>(size));
    Address dataset = 0;
    std::memcpy(&dataset, &user[H5Tget_member_offset(type, 0)], sizeof dataset);
    if (const ArrayPlan* plan = conversion_of(dataset, plans)) {
      std::byte* number = &user[H5Tget_member_offset(type, 1)];
      std::int64_t axis = 0;
      std::memcpy(&axis, number, H5Tget_size(number_type));
      check(H5Tconvert(number_type, H5T_NATIVE_INT64, 1, &axis, nullptr, H5P_DEFAULT));
      axis = new_axis(*plan, axis);
      if (axis < 0) {
        continue;
      }
      check(H5Tconvert(H5T_NATIVE_INT64, number_type, 1, &axis, nullptr, H5P_DEFAULT));
      std::memcpy(number, &axis, H5Tget_size(number_type));
    }
    result.insert(result.end(), user.begin(), user.end());
  }
  return result;
}

bool is_user_list(hid_t type) {
  return H5Tget_class(type) == H5T_COMPOUND && H5Tget_nmembers(type) == 2 &&
         H5Tequal(Id(H5Tget_member_type(type, 0)), H5T_STD_REF_OBJ) > 0 &&
         H5Tget_member_class(type, 1) == H5T_INTEGER &&
         H5Tget_size(Id(H5Tget_member_type(type, 1))) <= sizeof(std::int64_t);
}

}  // namespace

std::vector<std::byte> follow_axes(const std::string& name, hid_t type, std::span<const std::byte> values,
                                   Address owner, const Plans& plans) {
  if (name == "REFERENCE_LIST" && is_user_list(type)) {
    return renumbered(type, values, plans);
  }
  const ArrayPlan* plan = conversion_of(owner, plans);
  const std::size_t size = H5Tget_size(type);
  if (plan != nullptr && values.size() == size * plan->input.shape.size() &&
      (name == "DIMENSION_LABELS" || name == "DIMENSION_LIST" || name == "_Netcdf4Coordinates")) {
    return plan->permutation ? permuted(values, size, *plan->permutation) : std::vector<std::byte>();
  }
  return {values.begin(), values.end()};
}

Id follow_axes(hid_t region, const ArrayPlan& plan) {
  const Extents shape = plan.output.stored_shape();
  Id result = simple_space({shape.begin(), shape.end()});
  const H5S_sel_type kind = H5Sget_select_type(region);
  if (kind == H5S_SEL_NONE) {
    check(H5Sselect_none(result));
  }
  if (kind == H5S_SEL_NONE || kind == H5S_SEL_ALL || shape.empty()) {
    return result;
  }
  if (!plan.permutation || plan.flips_dimension) {
    throw Error(ErrorCode::unsupported,
                "it refers to a region of " + in_quotes(plan.input.name) +
                    ", whose axes would be split, merged or flipped; leave that array as it is");
  }
  // A point has one corner, and a block has two.
  const bool points = kind == H5S_SEL_POINTS;
  const std::size_t rank = plan.input.shape.size();
  const std::size_t step = points ? rank : 2 * rank;
  const auto count =
      static_cast<hsize_t>(check(points ? H5Sget_select_elem_npoints(region) : H5Sget_select_hyper_nblocks(region)));
  Dims corners(count * step);
  check((points ? H5Sget_select_elem_pointlist : H5Sget_select_hyper_blocklist)(region, 0, count, corners.data()));
  for (std::size_t first = 0; first < corners.size(); first += step) {
    Dims start;
    Dims extents;
    for (const int axis : *plan.permutation) {
      start.push_back(axis < 0 ? 0 : corners[first + axis]);
      extents.push_back(axis < 0 ? 1 : corners[first + step - rank + axis] - start.back() + 1);
    }
    const H5S_seloper_t operation = first == 0 ? H5S_SELECT_SET : (points ? H5S_SELECT_APPEND : H5S_SELECT_OR);
    check(points ? H5Sselect_elements(result, operation, 1, start.data())
                 : H5Sselect_hyperslab(result, operation, start.data(), nullptr, extents.data(), nullptr));
  }
  return result;
}

}  // namespace restride::files::hdf5
