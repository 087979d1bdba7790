#include "files/formats/hdf5/netcdf.hpp"

#include <algorithm>

#include "files/plan/recast.hpp"

namespace restride::files::hdf5 {
namespace {

[[noreturn]] void refuse(const std::string& problem,
                         const std::string& way_out = "write another format, such as .npz") {
  throw Error(ErrorCode::unsupported, problem + "; " + way_out);
}

}  // namespace

void check_variable(const ArrayPlan& plan, const Stored& stored) {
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
  const Role role = plan.input.role;
  if ((role == Role::bounds || role == Role::text) && !shape.empty() &&
      plan.permutation->back() != std::ssize(shape) - 1) {
    refuse(std::string("its last axis runs through ") +
           (role == Role::text ? "the characters of strings" : "the corners of cells") +
           ", and netCDF needs it to stay last");
  }
}

bool netcdf_has(const ElementType& element) {
  const std::string& name = element.name;
  return (number_type(element) && name != "bool" && !name.ends_with("float16")) || is_text(element) ||
         ((name.starts_with("bytes") || name.starts_with("unicode")) && element.size > 0);
}

void fit_variable(const ArrayPlan& plan, Attributes& attributes) {
  const ElementType& element = plan.output.element;
  if (const std::vector<std::byte> mark = missing_mark(attributes, element); number_type(element)) {
    apply_changes(attributes,
                  {mark.empty() ? Attribute{"_FillValue"} : attribute_of("_FillValue", mark, DType(element.name))});
  }
  if (element.name == "bool") {
    apply_changes(attributes, {text_attribute("dtype", "bool")});
  }
}

}  // namespace restride::files::hdf5
