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
    return find_attribute(source.attributes(array.ancestor), "GeoTransform") != nullptr;
  };
  if (std::ranges::any_of(plan.arrays, &ArrayPlan::flips_dimension) && std::ranges::any_of(plan.arrays, has_it)) {
    plan.warnings.emplace_back(
        "the coordinates are flipped, and the attribute GeoTransform still describes the old direction");
  }
}

/// Those of `Contents::described` that the output has no place for. A scale that the plan applies is not lost.
std::vector<std::string> lost_descriptions(const FilePlan& plan, const WriteRequest& request) {
  std::vector<std::string> lost = request.source->contents().described;
  const auto held = request.format->holds_attribute;
  const auto unpacks = [](const ArrayPlan& array) { return array.recast && array.recast->packing; };
  if (lost.empty() || (held == nullptr && std::ranges::none_of(plan.arrays, unpacks))) {
    return lost;
  }
  std::erase_if(lost, [&](const std::string& loss) { return held != nullptr || loss.starts_with("attributes"); });
  std::unordered_map<std::size_t, const ArrayPlan*> plans;
  for (const ArrayPlan& array : plan.arrays) {
    plans[array.ancestor] = &array;
  }
  const auto of_array = [&](std::size_t array) {
    return plans.contains(array) ? attributes_of(request, *plans[array]) : Attributes();
  };
  std::ranges::copy(describe_attributes(*request.source, held, of_array), std::back_inserter(lost));
  return lost;
}

}  // namespace

std::vector<std::string> kept_groups(FilePlan& plan, Reader& source) {
  std::set<std::string> emptied;
  const auto for_each_group = [](std::string_view name, const auto& visit) {
    for (std::size_t slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1)) {
      visit(std::string(name.substr(0, slash)));
    }
  };
  for (const ArrayInfo& array : source.contents().arrays) {
    for_each_group(array.name, [&](const std::string& group) { emptied.insert(group); });
  }
  for (const ArrayPlan& array : plan.arrays) {
    for_each_group(without_root(array.output.name), [&](const std::string& group) { emptied.erase(group); });
  }
  std::vector<std::string> kept;
  std::vector<std::string> described;
  for (const std::string& group : source.contents().groups) {
    bool is_gone = false;
    for_each_group(group + '/', [&](const std::string& outer) { is_gone = is_gone || emptied.contains(outer); });
    if (!is_gone || !source.group_attributes(group).empty()) {
      (is_gone ? described : kept).push_back(group);
    }
  }
  if (!described.empty()) {
    plan.losses.push_back("attributes of groups that have lost all their arrays: " + names_text(described));
  }
  return kept;
}

void find_losses(FilePlan& plan, const WriteRequest& request) {
  Reader& source = *request.source;
  const Contents& contents = source.contents();
  const FileFormat& format = *request.format;
  const auto lose = [&](const std::vector<std::string>& things) {
    std::ranges::copy(things, std::back_inserter(plan.losses));
  };
  lose(contents.unread);
  lose(contents.extras);
  if (format.holds_attribute == nullptr || !format.holds_attribute(number_attribute("scale_factor", {1}))) {
    check_packing(plan, request);
  } else {
    warn_of_geotransform(plan, source);
  }
  if (request.is_same_family) {
    return;
  }
  lose(lost_descriptions(plan, request));
  if (request.source_format != &format || format.copies_whole) {
    lose(contents.native_extras);
  }
  std::set<std::string> names;
  for (const ArrayPlan& array : plan.arrays) {
    if (format.dimensions == Dimensions::none && array.output.layout.empty() && !array.input.assumes_dimensions) {
      std::ranges::transform(array.output.dimensions, std::inserter(names, names.end()), name_of);
    }
  }
  if (names.erase(""); !names.empty()) {
    lose({"names of dimensions: " + names_text(std::vector(names.begin(), names.end()))});
  }
}

}  // namespace restride::files
