#include "files/calls/losses.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "files/io/system.hpp"
#include "files/plan/recast.hpp"

namespace restride::files {
namespace {

/// Stored values mean nothing without their `scale_factor`.
void check_packing(FilePlan& plan, const WriteRequest& request) {
  std::vector<std::string> packed;
  for (const ArrayPlan& array : plan.arrays) {
    if (array.recast && array.recast->packing && !is_floating(DType(array.output.element.name))) {
      throw Error(ErrorCode::invalid_argument,
                  option("pack") + " needs an output with attributes, such as .zarr, .nc or .h5");
    }
    if (!request.source->contents().described.empty() && is_packed(attributes_of(request, array))) {
      packed.push_back(array.input.name);
    }
  }
  if (!packed.empty()) {
    plan.warnings.push_back("the values" + (packed.front().empty() ? "" : " of " + names_text(packed)) +
                            " stay packed, and the output cannot hold their scale; add " + option("unpack") +
                            " to apply it");
  }
}

void warn_of_geotransform(FilePlan& plan, Reader& source) {
  const auto has_it = [&](const ArrayPlan& array) {
    return find_attribute(source.attributes(array.source), "GeoTransform") != nullptr;
  };
  if (std::ranges::any_of(plan.arrays, &ArrayPlan::flips_dimension) && std::ranges::any_of(plan.arrays, has_it)) {
    plan.warnings.emplace_back(
        "the coordinates are flipped, and the attribute GeoTransform still describes the old direction");
  }
}

}  // namespace

void find_losses(FilePlan& plan, const WriteRequest& request) {
  Reader& source = *request.source;
  const Contents& contents = source.contents();
  const FileFormat& format = *request.format;
  const auto lose = [&](const std::vector<std::string>& things) {
    std::ranges::copy(things, std::back_inserter(plan.losses));
  };
  lose(contents.extras);
  if (format.holds_attribute == nullptr || !format.holds_attribute(number_attribute("scale_factor", {1}))) {
    check_packing(plan, request);
  } else {
    warn_of_geotransform(plan, source);
  }
  if (request.is_same_family) {
    return;
  }
  if (format.holds_attribute == nullptr) {
    lose(contents.described);
  } else if (!contents.described.empty()) {
    std::unordered_map<std::size_t, const ArrayPlan*> plans;
    for (const ArrayPlan& array : plan.arrays) {
      plans[array.source] = &array;
    }
    lose(describe_attributes(source, format.holds_attribute, [&](std::size_t array) {
      return plans.contains(array) ? attributes_of(request, *plans[array]) : Attributes();
    }));
  }
  if (request.source_format != &format) {
    lose(contents.native_extras);
  }
  std::set<std::string> names;
  for (const ArrayPlan& array : plan.arrays) {
    if (format.dimensions == Dimensions::none && array.output.layout.empty()) {
      std::ranges::transform(array.output.dimensions, std::inserter(names, names.end()), name_of);
    }
  }
  if (names.erase(""); !names.empty()) {
    lose({"names of dimensions: " + names_text(std::vector(names.begin(), names.end()))});
  }
}

}  // namespace restride::files
