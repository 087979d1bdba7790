// OME-TIFF: XML in the first description says which page holds each plane of each image.
#include <algorithm>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "files/formats/tiff/series.hpp"

namespace restride::files::tiff {
namespace {

/// An acquisition that was cut short lacks planes. One that lacks far more than it has is taken to be damaged.
constexpr std::int64_t most_planes_for_a_page = 64;

/// Elements may carry the prefix of their namespace.
std::vector<pugi::xml_node> children(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node child : parent.children()) {
    if (const std::string_view full = child.name(); full.substr(full.find(':') + 1) == name) {
      found.push_back(child);
    }
  }
  return found;
}

std::int64_t number(pugi::xml_node node, const std::string& name, std::int64_t otherwise) {
  return std::clamp<std::int64_t>(node.attribute(name.c_str()).as_llong(otherwise), 0, INT32_MAX);
}

class Image {
 public:
  Image(pugi::xml_node pixels, const std::vector<Page>& pages) : pixels_(pixels), pages_(&pages) {}

  /// `is_here` says whether a `UUID` element means this file.
  Series read(const std::function<bool(pugi::xml_node)>& is_here, std::size_t& next_page, Contents& contents) {
    std::vector<pugi::xml_node> runs = children(pixels_, "TiffData");
    std::string elsewhere;
    std::erase_if(runs, [&](pugi::xml_node run) {
      const std::vector<pugi::xml_node> ids = children(run, "UUID");
      const bool is_away = !ids.empty() && !is_here(ids.front());
      elsewhere = is_away ? ids.front().attribute("FileName").as_string("(unnamed)") : elsewhere;
      return is_away;
    });
    const auto start = static_cast<std::size_t>(runs.empty() ? next_page : number(runs.front(), "IFD", 0));
    series_.plane = (*pages_)[std::min(start, pages_->size() - 1)].plane;
    read_axes();
    if (!elsewhere.empty()) {
      series_.immovable =
          "has planes in other files, such as " + in_quotes(elsewhere) + ", which restride does not open";
      return series_;
    }
    const std::int64_t count = checked_bytes(1, extents_);
    if (count / most_planes_for_a_page > std::ssize(*pages_) || number(pixels_, "SizeX", 0) != series_.plane.width ||
        number(pixels_, "SizeY", 0) != series_.plane.height) {
      throw Error(ErrorCode::bad_file, "its OME-XML does not fit its " + std::to_string(pages_->size()) +
                                           " pages; copy or download it again");
    }
    series_.pages.resize(static_cast<std::size_t>(count));
    if (runs.empty()) {
      place(0, static_cast<std::int64_t>(next_page), count);
    }
    for (const pugi::xml_node run : runs) {
      std::int64_t plane = 0;
      for (std::size_t axis = 0; axis < letters_.size(); ++axis) {
        plane =
            plane * extents_[axis] + std::min(number(run, std::string("First") + letters_[axis], 0), extents_[axis]);
      }
      place(plane, number(run, "IFD", 0),
            number(run, "PlaneCount", number(run, "NumPlanes", run.attribute("IFD").empty() ? count : 1)));
    }
    next_page += series_.pages.size();
    if (const auto absent = std::ranges::count(series_.pages, 0); absent > 0) {
      contents.notes.push_back(std::to_string(absent) + " of the " + std::to_string(count) +
                               " planes that the OME-XML states are not in the file, and read as zeros");
    }
    return series_;
  }

 private:
  /// The order lists the fastest axis first, and the size of C counts the samples of a page too.
  void read_axes() {
    const std::string order = pixels_.attribute("DimensionOrder").as_string("XYZCT");
    if (!order.starts_with("XY") || !std::ranges::is_permutation(order, std::string_view("XYZCT"))) {
      throw Error(ErrorCode::bad_file, "its OME-XML has the DimensionOrder " + in_quotes(order));
    }
    letters_.assign(order.rbegin(), order.rend() - 2);
    std::string small;
    for (const char letter : letters_) {
      extents_.push_back(std::max<std::int64_t>(
          number(pixels_, std::string("Size") + letter, 1) / (letter == 'C' ? series_.plane.samples : 1), 1));
      small += static_cast<char>(letter - 'A' + 'a');
    }
    series_.set_axes(small, extents_);
    for (const char* axis : {"x", "y", "z", "t"}) {
      if (const std::string key = size_attribute(axis); !pixels_.attribute(key.c_str()).empty()) {
        series_.attributes.push_back(number_attribute(key, {pixels_.attribute(key.c_str()).as_double()}));
        series_.attributes.push_back(text_attribute(
            key + "Unit", pixels_.attribute((key + "Unit").c_str()).as_string(*axis == 't' ? "s" : "µm")));
      }
    }
  }

  void place(std::int64_t plane, std::int64_t page, std::int64_t count) {
    for (; count > 0 && plane < std::ssize(series_.pages) && page < std::ssize(*pages_); --count, ++plane, ++page) {
      if ((*pages_)[page].plane != series_.plane || series_.pages[plane] != 0) {
        throw Error(
            ErrorCode::unsupported,
            "the pages of one of its OME images differ in shape, type or compression, or stand for one plane twice");
      }
      series_.pages[plane] = (*pages_)[page].directory;
    }
  }

  pugi::xml_node pixels_;
  const std::vector<Page>* pages_;
  std::string letters_;
  Extents extents_;
  Series series_;
};

}  // namespace

std::vector<Series> ome_series(const std::vector<Page>& pages, const std::string& name, Contents& contents) {
  const std::string& text = pages.front().description;
  pugi::xml_document document;
  if (text.find("OME") == std::string::npos || !document.load_buffer(text.data(), text.size()) ||
      children(document, "OME").empty()) {
    return {};
  }
  const pugi::xml_node root = children(document, "OME").front();
  std::vector<pugi::xml_node> all_pixels;
  std::set<std::string_view> files;
  for (const pugi::xml_node image : children(root, "Image")) {
    for (const pugi::xml_node pixels : children(image, "Pixels")) {
      all_pixels.push_back(pixels);
      for (const pugi::xml_node run : children(pixels, "TiffData")) {
        std::ranges::transform(children(run, "UUID"), std::inserter(files, files.end()),
                               [](pugi::xml_node id) { return id.child_value(); });
      }
    }
  }
  // A file that was renamed is known by its UUID, or by being the only one.
  const std::string_view own = root.attribute("UUID").as_string();
  const auto is_here = [&](pugi::xml_node id) {
    return own.empty() ? files.size() == 1 || name == id.attribute("FileName").as_string() : own == id.child_value();
  };
  std::vector<Series> all;
  std::size_t next_page = 0;
  for (const pugi::xml_node pixels : all_pixels) {
    if (children(pixels, "MetadataOnly").empty()) {
      all.push_back(Image(pixels, pages).read(is_here, next_page, contents));
    }
    if (next_page / most_planes_for_a_page > pages.size()) {
      throw Error(ErrorCode::bad_file,
                  "its OME-XML states far more planes than it has pages; copy or download it again");
    }
  }
  if (!all.empty() && text.find("ModuloAlong") != std::string::npos) {
    contents.notes.emplace_back(
        "the OME-XML folds further axes into Z, C or T (ModuloAlong), and they stay merged; a rule can split them");
  }
  if (!all.empty() && std::string_view(root.attribute("Creator").as_string()) != "restride") {
    contents.extras.emplace_back("OME-XML beyond the axes and their steps");
  }
  return all;
}

std::string ome_description(const ArrayInfo& array, const std::string& letters, const Attributes& attributes) {
  const std::size_t counted = letters.find("yx");
  std::string order = "yx";
  for (const char letter : counted == std::string::npos ? "" : "tcz" + letters.substr(0, counted)) {
    std::erase(order, letter);
    order.insert(order.size() - 2, 1, letter);
  }
  const std::string& type = array.element.name;
  if (!(letters.ends_with("yx") || letters.ends_with("yxs")) ||
      !std::ranges::is_permutation(order, std::string_view("tczyx")) ||
      std::set(letters.begin(), letters.end()).size() != letters.size()) {
    throw Error(ErrorCode::unsupported,
                "OME-TIFF needs the axes Y and X last, but for any samples S, and only T, C and Z before them; name "
                "and order them with " +
                    option("source") + " and " + option("target") + ", or leave .ome out of the name");
  }
  if (type.ends_with("int64") || type == "float16") {
    throw Error(ErrorCode::unsupported, "OME-TIFF has no " + type + "; choose another type with " + option("dtype"));
  }
  const auto extent = [&](char letter) {
    return letters.find(letter) == std::string::npos ? 1 : array.shape[letters.find(letter)];
  };
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("OME");
  root.append_attribute("xmlns") = "http://www.openmicroscopy.org/Schemas/OME/2016-06";
  root.append_attribute("Creator") = "restride";
  pugi::xml_node image = root.append_child("Image");
  image.append_attribute("ID") = "Image:0";
  pugi::xml_node pixels = image.append_child("Pixels");
  pixels.append_attribute("ID") = "Pixels:0";
  std::string fastest_first;
  for (const char letter : order) {
    fastest_first.insert(0, 1, detail::capital(letter));
    pixels.append_attribute(("Size" + fastest_first.substr(0, 1)).c_str()) =
        extent(letter) * (letter == 'c' ? extent('s') : 1);
  }
  pixels.append_attribute("DimensionOrder") = fastest_first.c_str();
  pixels.append_attribute("Type") = type == "float32"      ? "float"
                                    : type == "float64"    ? "double"
                                    : type == "complex64"  ? "complex"
                                    : type == "complex128" ? "double-complex"
                                                           : type.c_str();
  pixels.append_attribute("Interleaved") = extent('s') > 1;
  for (const Attribute& attribute : attributes) {
    if (const std::vector<double> size = numbers_in({attribute}, attribute.name); is_size_attribute(attribute.name)) {
      pugi::xml_attribute field = pixels.append_attribute(attribute.name.c_str());
      size.empty() ? field.set_value(printable(text_in({attribute}, attribute.name)).c_str())
                   : field.set_value(size.front());
    }
  }
  for (std::int64_t number = 0; number < extent('c'); ++number) {
    pugi::xml_node channel = pixels.append_child("Channel");
    channel.append_attribute("ID") = ("Channel:0:" + std::to_string(number)).c_str();
    channel.append_attribute("SamplesPerPixel") = extent('s');
  }
  pugi::xml_node run = pixels.append_child("TiffData");
  run.append_attribute("IFD") = 0;
  run.append_attribute("PlaneCount") = product(std::span(array.shape).first(counted));
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

}  // namespace restride::files::tiff
