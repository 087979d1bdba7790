#include "files/formats/tiff/series.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

namespace restride::files::tiff {
namespace {

using Json = nlohmann::json;

/// Takes `count` pages from `first` on. If it `is_truncated`, only the first has a directory.
bool take_pages(Series& series, const std::vector<Page>& pages, std::size_t first, std::int64_t count,
                bool is_truncated) {
  series.is_one_run = is_truncated && count > 1 && series.plane.compression == 1 && !series.plane.is_tiled;
  count = series.is_one_run ? 1 : count;
  for (std::size_t i = first; i < pages.size() && std::ssize(series.pages) < count && pages[i].plane == series.plane;
       ++i) {
    series.pages.push_back(pages[i].directory);
  }
  return std::ssize(series.pages) == count;
}

/// Pages of one kind make one stack.
std::vector<Series> plain_series(std::span<const Page> pages) {
  std::vector<Series> all;
  std::map<Plane, std::size_t> by_plane;
  for (const Page& page : pages) {
    const auto [entry, is_new] = by_plane.try_emplace(page.plane, all.size());
    (is_new ? all.emplace_back(Series{.plane = page.plane}) : all[entry->second]).pages.push_back(page.directory);
  }
  for (Series& series : all) {
    series.set_axes("i", {std::ssize(series.pages)});
  }
  return all;
}

Error too_few_pages(const Series& series) {
  return {ErrorCode::bad_file, "its description states the shape " + shape_text(series.shape) + ", and it has only " +
                                   std::to_string(series.pages.size()) + " such pages; copy or download it again"};
}

Series imagej_series(const std::vector<Page>& pages) {
  const Page& first = pages.front();
  std::map<std::string, std::string> fields;
  std::istringstream lines(first.description);
  for (std::string key, value; std::getline(lines, key, '=') && std::getline(lines, value);) {
    fields[key] = value.substr(0, value.find('\r'));
  }
  const auto number = [&]<class Number>(const char* key, Number value) {
    std::from_chars(fields[key].data(), fields[key].data() + fields[key].size(), value);
    return value;
  };
  const auto count = [&](const char* key) { return std::max<std::int64_t>(number(key, std::int64_t{1}), 1); };
  Series series{.plane = first.plane};
  Extents extents{count("frames"), count("slices"), count("channels")};
  // Some writers count the samples of a page among the channels.
  extents[2] = extents[2] == first.plane.samples && checked_bytes(1, extents) > count("images") ? 1 : extents[2];
  const bool is_plain = checked_bytes(1, extents) == 1;
  extents = is_plain ? Extents{count("images")} : extents;
  series.set_axes(is_plain ? "i" : "tzc", extents);
  if (!take_pages(series, pages, 0, product(extents), pages.size() == 1)) {
    throw too_few_pages(series);
  }
  const auto add = [&](const char* axis, double size, const std::string& unit) {
    if (size > 0 && std::isfinite(size) && !unit.empty() && std::ranges::count(series.dimensions, axis) > 0) {
      series.attributes.push_back(number_attribute(size_attribute(axis), {size}));
      series.attributes.push_back(text_attribute(size_attribute(axis) + "Unit", unit_symbol(unit)));
    }
  };
  const auto unit = [&](const char* key, const std::string& otherwise) {
    return fields.contains(key) ? fields[key] : otherwise;
  };
  add("x", 1 / first.x_resolution, fields["unit"]);
  add("y", 1 / first.y_resolution, unit("yunit", fields["unit"]));
  add("z", number("spacing", 0.0), unit("zunit", fields["unit"]));
  add("t", number("finterval", 0.0), unit("tunit", "s"));
  return series;
}

/// tifffile's JSON, or its older `shape=(2, 3)`.
Json shaped_fields(std::string text) {
  if (text.starts_with("shape=(")) {
    text = "{\"shape\":[" + text.substr(7, text.find_last_of("0123456789") - 6) + "]}";
  }
  Json fields = text.starts_with('{') ? Json::parse(text, nullptr, false) : Json();
  const auto is_extent = [](const Json& item) { return item.is_number_unsigned() && item.get<std::int64_t>() > 0; };
  const bool has_shape = fields.is_object() && fields["shape"].is_array() && std::ssize(fields["shape"]) <= max_rank &&
                         std::all_of(fields["shape"].begin(), fields["shape"].end(), is_extent);
  return has_shape ? std::move(fields) : Json();
}

/// Finds the axes of a page among the last of the shape, between which there may be extents of 1.
bool place_plane(Series& series) {
  int axis = static_cast<int>(series.shape.size());
  const auto place = [&](int& found, std::int64_t extent) {
    while (extent != 1 && axis > 0 && series.shape[axis - 1] == 1) {
      --axis;
    }
    found = extent != 1 ? --axis : -1;
    return extent == 1 || (axis >= 0 && series.shape[axis] == extent);
  };
  const Plane& plane = series.plane;
  return (plane.is_planar || place(series.s, plane.samples)) && place(series.x, plane.width) &&
         place(series.y, plane.height) && (!plane.is_planar || place(series.s, plane.samples));
}

std::vector<Series> shaped_series(const std::vector<Page>& pages, Contents& contents) {
  std::vector<Series> all;
  bool has_more = false;
  for (std::size_t first = 0; first < pages.size(); first += all.back().pages.size()) {
    Json fields = shaped_fields(pages[first].description);
    Series series{.shape = fields.is_null() ? Extents() : fields["shape"].get<Extents>(), .plane = pages[first].plane};
    const auto give_up = [&] {
      // Only its description tells of the planes of a run, so what has been found stays.
      if (std::ranges::none_of(all, &Series::is_one_run)) {
        return std::vector<Series>();
      }
      std::ranges::move(plain_series(std::span(pages).subspan(first)), std::back_inserter(all));
      return all;
    };
    if (fields.is_null() || !place_plane(series)) {
      return give_up();
    }
    const std::int64_t count =
        checked_bytes(1, series.shape) / series.plane.height / series.plane.width / series.plane.samples;
    if (!take_pages(series, pages, first, count, fields["truncated"] == true)) {
      if (first + series.pages.size() < pages.size() || pages.size() == 1) {
        return give_up();  // Another program has kept the description of a stack with some of its pages.
      }
      throw too_few_pages(series);
    }
    const std::string letters = fields["axes"].is_string() ? fields["axes"].get<std::string>() : "";
    for (std::size_t axis = 0; letters.size() == series.shape.size() && axis < letters.size(); ++axis) {
      series.dimensions.emplace_back(letters[axis] == 'Q' ? 0 : 1,
                                     static_cast<char>(std::tolower(static_cast<unsigned char>(letters[axis]))));
    }
    if (const Json& names = fields["dimensions"];
        names.is_array() && names.size() == series.shape.size() &&
        std::all_of(names.begin(), names.end(), [](const Json& name) { return name.is_string(); })) {
      series.dimensions = names.get<std::vector<std::string>>();
    }
    if (series.dimensions.empty()) {
      series.assumes_dimensions = true;
      for (int axis = 0; axis < std::ssize(series.shape); ++axis) {
        series.dimensions.emplace_back(axis == series.y ? "y" : axis == series.x ? "x" : axis == series.s ? "s" : "");
      }
    }
    for (const auto& [key, value] : fields.items()) {
      if (is_size_attribute(key) && (value.is_string() || value.is_number())) {
        series.attributes.push_back(value.is_string() ? text_attribute(key, value)
                                                      : number_attribute(key, {value.get<double>()}));
      } else {
        has_more = has_more || (key != "shape" && key != "axes" && key != "dimensions" && key != "truncated");
      }
    }
    all.push_back(std::move(series));
  }
  contents.extras.insert(contents.extras.end(), has_more ? 1 : 0, "other fields of its description");
  return all;
}

std::string shortest(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value).ptr};
}

}  // namespace

void Series::set_axes(std::string_view letters, const Extents& extents) {
  const auto add = [&](char letter, std::int64_t extent) {
    shape.push_back(extent);
    dimensions.emplace_back(1, letter);
    return static_cast<int>(shape.size()) - 1;
  };
  for (std::size_t i = 0; i < letters.size(); ++i) {
    if (extents[i] != 1) {
      add(letters[i], extents[i]);
    }
  }
  s = plane.samples > 1 && plane.is_planar ? add('s', plane.samples) : -1;
  y = add('y', plane.height);
  x = add('x', plane.width);
  s = plane.samples > 1 && !plane.is_planar ? add('s', plane.samples) : s;
}

std::vector<Series> find_series(const std::vector<Page>& pages, const std::string& name, Contents& contents) {
  std::vector<Page> whole;
  std::ranges::copy_if(pages, std::back_inserter(whole), [](const Page& page) { return !page.is_reduced; });
  if (whole.empty()) {
    whole = pages;
  }
  std::vector<Series> all;
  if (std::ranges::any_of(whole, [](const Page& page) { return page.plane.depth > 1; })) {
    all = plain_series(whole);
  } else if (all = ome_series(pages, name, contents); !all.empty()) {
    contents.format_version += ", OME";
  } else if (whole.front().description.starts_with("ImageJ=") || whole.front().description.starts_with("SCIFIO=")) {
    all = {imagej_series(whole)};
    contents.format_version += ", ImageJ";
  } else if (all = shaped_series(whole, contents); all.empty()) {
    all = plain_series(whole);
    contents.extras.insert(contents.extras.end(), whole.front().description.empty() ? 0 : 1, "description");
  }
  const auto has_resolution = [](const Page& page) {
    return (page.x_resolution > 0 && page.x_resolution != 1) || (page.y_resolution > 0 && page.y_resolution != 1);
  };
  if (find_attribute(all.front().attributes, size_attribute("x")) == nullptr &&
      std::ranges::any_of(whole, has_resolution)) {
    contents.extras.emplace_back("resolution");
  }
  std::size_t used = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].name = all.size() == 1 ? "" : "series" + std::to_string(i);
    used += all[i].pages.size();
  }
  if (used < pages.size()) {
    contents.extras.push_back("thumbnails, reduced copies or other pages (" + std::to_string(pages.size() - used) +
                              ")");
  }
  return all;
}

std::string imagej_description(const ArrayInfo& array, const std::string& letters, const Attributes& attributes) {
  const std::string& type = array.element.name;
  const std::size_t counted = letters.find("yx");
  const bool is_colour = letters.ends_with("yxs") && type == "uint8" && array.shape.back() == 3;
  if ((!letters.ends_with("yx") && !is_colour) || (type != "uint8" && type != "uint16" && type != "float32")) {
    return "";
  }
  std::string text = "ImageJ=1.11a\nimages=" + std::to_string(product(std::span(array.shape).first(counted))) + "\n";
  std::size_t place = 0;
  for (std::size_t axis = 0; axis < counted; ++axis, ++place) {
    place = std::string_view("tzc").find(letters[axis], place);
    if (place == std::string_view::npos || array.shape[axis] == 1) {
      return "";
    }
    text += std::array{"frames=", "slices=", "channels="}[place] + std::to_string(array.shape[axis]) + "\n";
  }
  text += is_colour ? "hyperstack=true\n" : "hyperstack=true\nmode=grayscale\n";
  for (const auto& [axis, size_key, unit_key] : {std::array{"x", "", "unit="},
                                                 {"y", "", "yunit="},
                                                 {"z", "spacing=", "zunit="},
                                                 {"t", "finterval=", "tunit="}}) {
    const std::vector<double> size = numbers_in(attributes, size_attribute(axis));
    const std::string unit = printable(text_in(attributes, size_attribute(axis) + "Unit"));
    if (!size.empty()) {
      text += *size_key == 0 ? "" : size_key + shortest(size.front()) + "\n";
      text += unit.empty() ? "" : unit_key + (unit.starts_with("µ") ? "u" + unit.substr(2) : unit) + "\n";
    }
  }
  return text;
}

std::string shaped_description(const ArrayInfo& array, const Attributes& attributes) {
  nlohmann::ordered_json fields{{"shape", array.shape}};
  std::string letters;
  for (const std::string& name : array.dimensions) {
    letters +=
        name.size() == 1 && std::islower(static_cast<unsigned char>(name[0])) != 0 ? detail::capital(name[0]) : 'Q';
  }
  if (!letters.empty()) {
    fields[letters.find('Q') == std::string::npos ? "axes" : "dimensions"] =
        letters.find('Q') == std::string::npos ? Json(letters) : Json(array.dimensions);
  }
  for (const Attribute& attribute : attributes) {
    if (const std::vector<double> size = numbers_in({attribute}, attribute.name); is_size_attribute(attribute.name)) {
      fields[attribute.name] = size.empty() ? Json(text_in({attribute}, attribute.name)) : Json(size.front());
    }
  }
  return fields.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace restride::files::tiff
