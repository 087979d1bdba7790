#include "files/formats/hdf5/dimension_names.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <unordered_set>

#include "files/formats/hdf5/attributes.hpp"
#include "files/formats/hdf5/netcdf.hpp"
#include "files/formats/hdf5/values.hpp"

namespace restride::files::hdf5 {
namespace {

bool has(const std::vector<std::string>& attributes, std::string_view name) {
  return std::ranges::find(attributes, name) != attributes.end();
}

/// Empty unless the attribute has `count` values of this kind.
template <class Value>
std::vector<Value> list_of(hid_t object, const char* name, std::size_t count) {
  const Attribute attribute = has_attribute(object, name) ? read_attribute(object, name) : Attribute();
  const auto* values = std::get_if<std::vector<Value>>(&attribute.values);
  return values != nullptr && values->size() == count ? *values : std::vector<Value>();
}

/// The scales of each axis.
std::vector<std::vector<Address>> scales_of(hid_t dataset, std::size_t rank) {
  const Id attribute(H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT));
  const Id stored(H5Aget_type(attribute));
  const Id space(H5Aget_space(attribute));
  if (rank == 0 || H5Tget_class(stored) != H5T_VLEN || H5Tequal(Id(H5Tget_super(stored)), H5T_STD_REF_OBJ) <= 0 ||
      std::cmp_not_equal(H5Sget_simple_extent_npoints(space), rank)) {
    return {};
  }
  const Id type(H5Tvlen_create(H5T_STD_REF_OBJ));
  Values values(type, space);
  check(H5Aread(attribute, type, values.bytes().data()));
  std::vector<std::vector<Address>> scales(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    hvl_t list{};
    std::memcpy(&list, &values.bytes()[axis * sizeof list], sizeof list);
    scales[axis].assign(static_cast<const Address*>(list.p), static_cast<const Address*>(list.p) + list.len);
  }
  return scales;
}

/// An unlimited dimension is as long as the longest variable on it.
void extend_short_variables(Survey& survey) {
  std::unordered_map<std::string, std::int64_t> lengths;
  for (const ArrayInfo& array : survey.contents.arrays) {
    for (std::size_t axis = 0; axis < array.dimensions.size(); ++axis) {
      std::int64_t& length = lengths[array.dimensions[axis]];
      length = std::max(length, array.shape[axis]);
    }
  }
  for (std::size_t i = 0; i < survey.stored.size(); ++i) {
    ArrayInfo& array = survey.contents.arrays[i];
    const Extents own = array.shape;
    for (std::size_t axis = 0; array.chunking && axis < array.dimensions.size(); ++axis) {
      if (!array.dimensions[axis].empty() && array.chunking->grows[axis]) {
        array.shape[axis] = lengths[array.dimensions[axis]];
      }
    }
    if (array.shape != own) {
      naming(array.name, [&] { return array.bytes(); });
      survey.stored[i].short_shape = own;
    }
  }
}

}  // namespace

void DimensionNames::note_root(hid_t root, const std::vector<std::string>& attributes) {
  is_netcdf_ = is_netcdf_ || has(attributes, "_NCProperties") || has(attributes, "_nc3_strict");
  root_coordinates_ = read_text(root, "coordinates").value_or("");
}

void DimensionNames::note_dataset(hid_t dataset, std::size_t array, std::size_t rank,
                                  const std::vector<std::string>& attributes) {
  const auto text = [&](const char* name) {
    return has(attributes, name) ? read_text(dataset, name).value_or("") : "";
  };
  const bool is_scale = text("CLASS") == "DIMENSION_SCALE";
  if (!is_scale && !has(attributes, "DIMENSION_LIST") && !has(attributes, "DIMENSION_LABELS") &&
      !has(attributes, "bounds")) {
    return;
  }
  Notes& notes = notes_[array];
  notes = {.is_scale = is_scale,
           .is_bare = is_scale && text("NAME").starts_with(bare_dimension),
           .numbers = list_of<std::int64_t>(dataset, "_Netcdf4Coordinates", rank),
           .labels = list_of<std::string>(dataset, "DIMENSION_LABELS", rank),
           .coordinates = text("coordinates"),
           .bounds = text("bounds") + " " + text("climatology")};
  if (has(attributes, "DIMENSION_LIST")) {
    notes.scales = scales_of(dataset, rank);
  }
  if (const auto number = list_of<std::int64_t>(dataset, "_Netcdf4Dimid", 1); is_scale && !number.empty()) {
    notes.number = number.front();
  }
  is_netcdf_ = is_netcdf_ || notes.is_bare || notes.number;
}

void DimensionNames::name_axes(Survey& survey) const {
  std::vector<ArrayInfo>& arrays = survey.contents.arrays;
  std::unordered_map<Address, std::string> by_address;
  std::unordered_map<std::int64_t, std::string> by_number;
  for (const auto& [array, notes] : notes_) {
    if (notes.is_scale) {
      by_address[survey.stored[array].address] = arrays[array].name;
    }
    if (notes.number) {
      by_number[*notes.number] = arrays[array].name;
    }
  }
  for (const auto& [array, notes] : notes_) {
    std::vector<std::string> names(arrays[array].shape.size());
    for (std::size_t axis = 0; axis < names.size(); ++axis) {
      if (!notes.numbers.empty() && by_number.contains(notes.numbers[axis])) {
        names[axis] = by_number[notes.numbers[axis]];  // netCDF's own reader prefers these too.
      } else if (!is_netcdf_ && !notes.labels.empty() && !notes.labels[axis].empty()) {
        names[axis] = notes.labels[axis];
      } else if (!notes.scales.empty() && !notes.scales[axis].empty()) {
        names[axis] = by_address[notes.scales[axis].front()];
      } else if (notes.is_scale && axis == 0) {
        names[axis] = arrays[array].name;
      }
    }
    if (!std::ranges::all_of(names, &std::string::empty)) {
      arrays[array].dimensions = std::move(names);
    }
    survey.stored[array].is_scale = notes.is_scale;
  }
}

void DimensionNames::tie_scales(Survey& survey) const {
  const std::vector<ArrayInfo>& arrays = survey.contents.arrays;
  std::unordered_map<Address, const ArrayInfo*> by_address;
  for (const auto& [array, notes] : notes_) {
    if (notes.is_scale && !arrays[array].dimensions.empty()) {
      by_address[survey.stored[array].address] = &arrays[array];
    }
  }
  for (const auto& [index, notes] : notes_) {
    const ArrayInfo& array = arrays[index];
    for (std::size_t axis = 0; axis < std::min(notes.scales.size(), array.dimensions.size()); ++axis) {
      for (const Address address : notes.scales[axis]) {
        const ArrayInfo* scale = by_address[address];
        if (scale == nullptr || array.dimensions[axis].empty() || scale->dimensions.front().empty()) {
          continue;
        }
        const bool fits = is_netcdf_ || scale->shape == Extents{array.shape[axis]};
        if (!fits || scale->dimensions.front() != array.dimensions[axis]) {
          survey.contents.scales.push_back({array.dimensions[axis], scale->dimensions.front(), fits});
        }
      }
    }
  }
}

void DimensionNames::give_roles(std::vector<ArrayInfo>& arrays) const {
  Roles roles(arrays);
  roles.mark("", root_coordinates_, Role::coordinate);
  for (const auto& [index, notes] : notes_) {
    roles.mark(arrays[index].name, notes.coordinates, Role::coordinate);
    roles.mark(arrays[index].name, notes.bounds, Role::bounds);
  }
}

void DimensionNames::apply(Survey& survey) const {
  name_axes(survey);
  tie_scales(survey);
  if (!is_netcdf_) {
    return;
  }
  survey.contents.shares_dimensions = survey.contents.has_default_marks = true;
  std::vector<ArrayInfo>& arrays = survey.contents.arrays;
  std::unordered_set<std::string> bare;
  std::vector<ArrayInfo> variables;
  std::vector<Stored> stored;
  give_roles(arrays);
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (notes_.contains(i) && notes_.at(i).is_bare) {
      bare.insert(arrays[i].name);
    } else {
      variables.push_back(std::move(arrays[i]));
      stored.push_back(std::move(survey.stored[i]));
    }
  }
  for (ArrayInfo& variable : variables) {
    const std::string group = group_of(variable.name);
    if (const std::string own = variable.name.substr(group.size());
        own.starts_with(namesake_prefix) && bare.contains(group + own.substr(namesake_prefix.size()))) {
      variable.name.erase(group.size(), namesake_prefix.size());
    }
  }
  arrays = std::move(variables);
  survey.stored = std::move(stored);
  extend_short_variables(survey);
}

}  // namespace restride::files::hdf5
