#include "files/formats/zarr/ome.hpp"

#include <algorithm>

#include "files/io/system.hpp"

namespace restride::files::zarr {
namespace {

/// Version 0.5 has these under `ome`. Before that, those that hold objects each stated the version.
constexpr std::array ome_keys{"multiscales", "omero",  "image-label", "plate",
                              "well",        "labels", "series",      "bioformats2raw.layout"};

const Json& list_member(const Json& object, std::string_view key) {
  static const Json empty = Json::array();
  return member(object, key).is_array() ? member(object, key) : empty;
}

std::string axis_name(const Json& axis) {
  return axis.is_string() ? axis.get<std::string>() : text_member(axis, "name");
}

/// Before version 0.3, every image had these five.
Json axes_of(const Json& image) {
  return image.contains("axes") ? list_member(image, "axes") : Json{"t", "c", "z", "y", "x"};
}

/// The numbers of the first transformation of this kind, or `otherwise` for each axis.
std::vector<double> numbers_of(const Json& owner, const char* kind, std::size_t rank, double otherwise) {
  for (const Json& step : list_member(owner, "coordinateTransformations")) {
    const Json& list = list_member(step, kind);
    if (rank > 0 && list.size() == rank &&
        std::all_of(list.begin(), list.end(), [](const Json& x) { return x.is_number(); })) {
      return list.get<std::vector<double>>();
    }
  }
  return std::vector(rank, otherwise);
}

Json permuted(const Json& list, const std::vector<Origin>& origins) {
  Json result = Json::array();
  for (const Origin& origin : origins) {
    result.push_back(list[origin.axis]);
  }
  return result;
}

/// A flip makes the scale negative, and starts from what was the last index.
void follow_transformations(Json& owner, const ArrayPlan& plan, bool is_level) {
  const std::vector<Origin>& origins = *plan.origins;
  const bool flips = is_level && std::ranges::any_of(origins, &Origin::flipped);
  if (!flips && !owner.contains("coordinateTransformations")) {
    return;
  }
  std::vector<double> scale = numbers_of(owner, "scale", origins.size(), 1);
  std::vector<double> translation = numbers_of(owner, "translation", origins.size(), 0);
  for (const auto& [axis, flipped] : origins) {
    if (flipped && is_level) {
      translation[axis] += scale[axis] * static_cast<double>(plan.input.shape[axis] - 1);
      scale[axis] = -scale[axis];
    }
  }
  Json steps = Json::array({{{"type", "scale"}, {"scale", permuted(scale, origins)}}});
  if (flips || list_member(owner, "coordinateTransformations").size() > 1) {
    steps.push_back({{"type", "translation"}, {"translation", permuted(translation, origins)}});
  }
  owner["coordinateTransformations"] = steps;
}

/// Time, then channels, then space.
bool is_in_order(const Json& axes) {
  return std::is_sorted(axes.begin(), axes.end(), [](const Json& a, const Json& b) {
    const auto place = [](const Json& axis) {
      const std::string type = text_member(axis, "type",
                                           axis == "t"                       ? "time"
                                           : axis == "c" || axis.is_object() ? ""
                                                                             : "space");
      return type == "time" ? 0 : type == "space" ? 2 : 1;
    };
    return place(a) < place(b);
  });
}

std::string order_warning(const std::string& image) {
  return "the axes of " + image +
         " are recorded truly, but OME-Zarr demands time, then channels, then space, so a viewer may refuse them";
}

void follow_image(Json& image, Json& ome, const std::function<const ArrayPlan*(const std::string&)>& plan_of,
                  std::vector<std::string>& warnings) {
  const Json axes = axes_of(image);
  const ArrayPlan* first = nullptr;
  for (std::size_t i = 0; i < list_member(image, "datasets").size(); ++i) {
    const ArrayPlan* plan = plan_of(text_member(image["datasets"][i], "path"));
    if (plan == nullptr) {
      warnings.push_back("the OME metadata lists the level " + in_quotes(text_member(image["datasets"][i], "path")) +
                         ", which the output lacks");
    }
    if (plan == nullptr || plan->input.shape.size() != axes.size()) {
      continue;
    }
    first = first == nullptr ? plan : first;
    if (!plan->origins || plan->origins->size() != axes.size() ||
        std::ranges::count(*plan->origins, -1, &Origin::axis) > 0) {
      throw Error(ErrorCode::unsupported, in_quotes(plan->input.name) +
                                              " is a level of an OME-Zarr image, whose axes can be permuted and "
                                              "flipped, but not added, dropped, split or merged; write another format");
    }
    if (plan->origins != first->origins) {
      throw Error(ErrorCode::mismatch, in_quotes(first->input.name) + " and " + in_quotes(plan->input.name) +
                                           " are levels of one OME-Zarr image, and must change alike; select both");
    }
    follow_transformations(image["datasets"][i], *plan, true);
  }
  if (first == nullptr) {
    return;
  }
  follow_transformations(image, *first, false);
  if (const Json turned = permuted(axes, *first->origins); turned != axes) {
    image["axes"] = turned;
    if (!is_in_order(turned)) {
      warnings.push_back(order_warning(in_quotes(first->input.name)));
    }
  }
  for (const auto& [axis, flipped] : *first->origins) {
    if (flipped && axis_name(axes[axis]) == "c" && &image == &ome["multiscales"][0] &&
        !list_member(member(ome, "omero"), "channels").empty()) {
      std::ranges::reverse(ome["omero"]["channels"].get_ref<Json::array_t&>());
    }
  }
}

void state_version(Json& ome, int version) {
  const auto mark = [&](Json& object) {
    if (object.is_object() && version == 2) {
      object["version"] = "0.4";
    } else if (object.is_object()) {
      object.erase("version");
    }
  };
  for (Json& value : ome) {
    value.is_array() ? void(std::for_each(value.begin(), value.end(), mark)) : mark(value);
  }
}

}  // namespace

bool is_ome_path(const std::string& path) { return without_closing_slash(path).ends_with(".ome.zarr"); }

Json new_image(const ArrayInfo& array, const Attributes& attributes, int version, std::vector<std::string>& warnings) {
  if (array.dimensions.size() < 2 || std::ranges::any_of(array.dimensions, &std::string::empty)) {
    throw Error(ErrorCode::unsupported, "OME-Zarr needs two or more axes, each with a name; name them with " +
                                            option("source") + ", or leave .ome out of the name");
  }
  Json axes = Json::array();
  std::vector<double> scale;
  for (const std::string& dimension : array.dimensions) {
    const std::string name = name_of(dimension);
    Json axis{{"name", name}};
    if (name == "t" || name == "time") {
      axis["type"] = "time";
    } else if (name == "c" || name == "s" || name == "channel") {
      axis["type"] = "channel";
    } else if (name.size() == 1 && std::string_view("zyxdhw").find(name) != std::string_view::npos) {
      axis["type"] = "space";
    }
    const std::vector<double> size = numbers_in(attributes, size_attribute(name));
    scale.push_back(size.empty() ? 1 : size.front());
    for (const char* unit : {"angstrom", "nanometer", "micrometer", "millimeter", "centimeter", "meter", "microsecond",
                             "millisecond", "second", "minute", "hour"}) {
      if (!size.empty() && unit_symbol(unit) == text_in(attributes, size_attribute(name) + "Unit")) {
        axis["unit"] = unit;
      }
    }
    axes.push_back(std::move(axis));
  }
  if (!is_in_order(axes)) {
    warnings.push_back(order_warning("the image"));
  }
  const Json level{{"path", array.name},
                   {"coordinateTransformations", Json::array({{{"type", "scale"}, {"scale", scale}}})}};
  Json ome{{"multiscales", Json::array({{{"axes", axes}, {"datasets", Json::array({level})}}})}};
  state_version(ome, version);
  if (version == 2) {
    return ome;
  }
  ome["version"] = "0.5";
  return {{"ome", ome}};
}

bool is_ome_key(const std::string& key) { return key == "ome" || key == "multiscales" || key == "omero"; }

std::vector<Level> levels_in(const Json& attributes) {
  std::vector<Level> levels;
  for (const Json& image : list_member(attributes.contains("ome") ? attributes["ome"] : attributes, "multiscales")) {
    const Json axes = axes_of(image);
    const std::vector<double> common = numbers_of(image, "scale", axes.size(), 1);
    for (const Json& dataset : axes.size() > 64 ? Json::array() : list_member(image, "datasets")) {
      Level& level = levels.emplace_back(Level{text_member(dataset, "path"), {}, {}});
      const std::vector<double> scale = numbers_of(dataset, "scale", axes.size(), 1);
      for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        level.axes.push_back(axis_name(axes[axis]));
        const std::string key = size_attribute(level.axes.back());
        const std::string unit = text_member(axes[axis], "unit");
        if (!key.empty() && !unit.empty()) {
          level.sizes.push_back(number_attribute(key, {std::abs(scale[axis] * common[axis])}));
          level.sizes.push_back(text_attribute(key + "Unit", unit_symbol(unit)));
        }
      }
    }
  }
  return levels;
}

std::vector<std::string> follow_levels(Json& attributes, int version,
                                       const std::function<const ArrayPlan*(const std::string&)>& plan_of) {
  const bool was_wrapped = member(attributes, "ome").is_object();
  Json& ome = was_wrapped ? attributes["ome"] : attributes;
  std::vector<std::string> warnings;
  for (std::size_t i = 0; i < list_member(ome, "multiscales").size(); ++i) {
    follow_image(ome["multiscales"][i], ome, plan_of, warnings);
  }
  if (was_wrapped == (version == 3) || version == 0) {
    return warnings;
  }
  Json moved = Json::object();
  for (const char* key : ome_keys) {
    if (ome.contains(key)) {
      moved[key] = std::move(ome[key]);
      ome.erase(key);
    }
  }
  state_version(moved, version);
  if (was_wrapped) {
    attributes.erase("ome");
    attributes.update(moved);
  } else if (!moved.empty()) {
    moved["version"] = "0.5";
    attributes["ome"] = moved;
  }
  return warnings;
}

}  // namespace restride::files::zarr
