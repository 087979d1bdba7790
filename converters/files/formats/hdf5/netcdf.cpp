#include "files/formats/hdf5/netcdf.hpp"

#include <algorithm>
#include <cmath>

#include "files/formats/hdf5/attributes.hpp"
#include "files/formats/hdf5/element_types.hpp"
#include "files/formats/hdf5/sparse.hpp"
#include "files/plan/recast.hpp"
#include "restride/tensor_view.hpp"

namespace restride::files::hdf5 {
namespace {

using Bytes = std::vector<std::byte>;

[[noreturn]] void refuse(const std::string& problem,
                         const std::string& way_out = "write another format, such as .npz") {
  throw Error(ErrorCode::unsupported, problem + "; " + way_out);
}

Bytes converted(const Bytes& values, DType from, const Transform& transform) {
  const Layout layout(Format("X"), {std::ssize(values) / from.size()});
  Bytes result(static_cast<std::size_t>(layout.size() * transform.dtype->size()));
  TensorView(values.data(), from, layout).copy_to(TensorView(result.data(), *transform.dtype, layout), {}, transform);
  return result;
}

std::vector<double> as_doubles(const Bytes& values, DType type) {
  const Layout layout(Format("X"), {std::ssize(values) / type.size()});
  std::vector<double> numbers(static_cast<std::size_t>(layout.size()));
  TensorView(values.data(), type, layout).copy_to(wrap(numbers.data(), layout), {}, {.dtype = dtype_of<double>()});
  return numbers;
}

/// The values that mark an element as missing, as the elements will have them. Empty if they need no mark any more.
Bytes recast_marks(const std::string& name, const Bytes& marks, DType from, const Recast& recast) {
  const DType to = *recast.values->dtype;
  const std::vector<double> before = as_doubles(marks, from);
  if (std::ranges::all_of(before, [](double value) { return std::isnan(value); })) {
    // A NaN among the elements stops a cast to an integer type.
    return is_floating(to) ? converted(marks, from, {.dtype = to}) : Bytes();
  }
  if (recast.channels) {
    refuse("its " + name + " would differ from channel to channel",
           "give one mean and std for all, or write another format");
  }
  Bytes result = converted(marks, from, *recast.values);
  const std::vector<double> after = as_doubles(result, to);
  const auto stays_finite = [](double old, double now) { return std::isfinite(old) == std::isfinite(now); };
  if (is_floating(to) ? !std::ranges::equal(before, after, stays_finite)
                      : recast.values->normalizes() || converted(result, to, {.dtype = from}) != marks) {
    refuse("in " + to.to_string() + ", its " + name + " would not tell missing values from others",
           "choose a wider type, such as float64");
  }
  return result;
}

}  // namespace

Lengths dimension_lengths(const Contents& contents) {
  Lengths lengths;
  for (const ArrayInfo& array : contents.arrays) {
    for (std::size_t axis = 0; axis < array.dimensions.size(); ++axis) {
      std::int64_t& length = lengths[array.dimensions[axis]];
      length = std::max(length, array.shape[axis]);
    }
  }
  return lengths;
}

void check_variable(hid_t dataset, const ArrayPlan& plan, const Stored& stored, const Lengths& lengths) {
  const std::string& type = plan.output.element.name;
  if (type != plan.input.element.name && (type == "float16" || type == "bfloat16" || type == "bool")) {
    refuse("netCDF has no " + type, "choose another type, or write another format, such as .safetensors");
  }
  const Extents& shape = plan.input.shape;
  const auto extent_of = [&](int axis) { return axis < 0 ? -1 : shape[axis]; };
  if (!plan.permutation || plan.permutation->size() != shape.size() ||
      !std::ranges::equal(*plan.permutation, plan.output.shape, {}, extent_of) ||
      (plan.recast && plan.recast->padding)) {
    refuse(
        "the axes of a netCDF variable are dimensions that others share, so they can be permuted and flipped, but not "
        "added, dropped, split, merged or padded");
  }
  if (stored.is_scale && shape.size() > 1 && plan.permutation->front() != 0) {
    refuse("it is called like its first dimension, which netCDF needs to stay first");
  }
  // netCDF's library reads what such a variable has in one run, and puts the fill values after it.
  for (std::size_t axis = 1;
       axis < plan.output.dimensions.size() && plan.input.bytes() > 0 && !std::ranges::is_sorted(*plan.permutation);
       ++axis) {
    if (const std::string& name = plan.output.dimensions[axis];
        !name.empty() && plan.output.shape[axis] < lengths.at(name)) {
      refuse("it stops short of the end of " + in_quotes(name) +
                 ", and netCDF misreads that unless the dimension is first",
             "write it to the end first");
    }
  }
  const Role role = plan.input.role;
  if ((role == Role::bounds || role == Role::text) && !shape.empty() &&
      plan.permutation->back() != std::ssize(shape) - 1) {
    refuse(std::string("its last axis runs through ") +
           (role == Role::text ? "the characters of strings" : "the corners of cells") +
           ", and netCDF needs it to stay last");
  }
  static_cast<void>(recast_attributes(dataset, plan));
}

std::map<std::string, Bytes> recast_attributes(hid_t dataset, const ArrayPlan& plan) {
  std::map<std::string, Bytes> result;
  if (!plan.recast || !plan.recast->values) {
    return result;
  }
  const Transform& transform = *plan.recast->values;
  const DType from(plan.input.element.name);
  const Id native = type_from(element_of(from));
  if (const std::string is_unsigned = read_text(dataset, "_Unsigned").value_or("");
      is_unsigned == "true" || is_unsigned == "True") {
    refuse("it is stored as " + from.to_string() + " and marked as _Unsigned, so a cast would change its values",
           "leave its type as it is");
  }
  if (transform.normalizes() && (has_attribute(dataset, "scale_factor") || has_attribute(dataset, "add_offset"))) {
    refuse("it is packed with scale_factor or add_offset, so its stored values are not those to normalise",
           "unpack it first");
  }
  const bool keeps_order =
      !plan.recast->channels && (transform.scale > 0) == (transform.std.empty() || transform.std.front() > 0);
  for (const std::string name :
       {"_FillValue", "missing_value", "valid_range", "valid_min", "valid_max", "actual_range"}) {
    if (!has_attribute(dataset, name.c_str())) {
      continue;
    }
    const Id attribute(H5Aopen(dataset, name.c_str(), H5P_DEFAULT));
    const H5T_class_t kind = H5Tget_class(Id(H5Aget_type(attribute)));
    const bool is_mark = name == "_FillValue" || name == "missing_value";
    Bytes values(
        static_cast<std::size_t>(check(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute)))) * from.size()));
    // A range of another kind than the elements describes unpacked values, which a cast leaves alone.
    if (values.empty() || (kind != H5T_INTEGER && kind != H5T_FLOAT) ||
        (!is_mark && !transform.normalizes() && kind != H5Tget_class(native))) {
      continue;
    }
    check(H5Aread(attribute, native, values.data()));
    if (!is_mark && !keeps_order) {
      refuse("its " + name + " cannot follow a normalisation that is negative, or differs by channel");
    }
    result[name] = is_mark ? recast_marks(name, values, from, *plan.recast) : converted(values, from, transform);
  }
  // Without the attribute, what was never written is known by the old type's own fill value.
  const Id creation(H5Dget_create_plist(dataset));
  H5D_fill_value_t defined{};
  check(H5Pfill_value_defined(creation, &defined));
  if (!has_attribute(dataset, "_FillValue") && defined == H5D_FILL_VALUE_USER_DEFINED && is_sparse(dataset)) {
    Bytes fill(static_cast<std::size_t>(from.size()));
    check(H5Pget_fill_value(creation, native, fill.data()));
    result["_FillValue"] = recast_marks("fill value", fill, from, *plan.recast);
  }
  return result;
}

}  // namespace restride::files::hdf5
