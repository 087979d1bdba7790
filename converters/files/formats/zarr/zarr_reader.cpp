// The groups and arrays of a store. Their chunks are in zarr_chunks.cpp.
#include "files/formats/zarr/zarr_reader.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "files/formats/zarr/ome.hpp"
#include "files/io/system.hpp"
#include "files/model/layout_record.hpp"

namespace restride::files::zarr {
namespace {

constexpr int max_group_depth = 64;

std::string within(const std::string& group, const std::string& name) {
  return group.empty() ? name : group + "/" + name;
}

/// JSON has one kind of integer and one of float, but these attributes have the array's own type.
Attribute typed(Attribute attribute, const ElementType& element) {
  const std::optional<DType> type = number_type(element);
  const std::string& name = attribute.name;
  if (!type || attribute.dtype.empty() ||
      (name != "_FillValue" && name != "missing_value" && !name.starts_with("valid_"))) {
    return attribute;
  }
  Attribute result = attribute_of(name, elements_of(attribute, *type), *type);
  result.is_scalar = attribute.is_scalar;
  const bool is_float = result.values.index() == attribute.values.index() && attribute.dtype == "float64";
  const bool is_same = numbers_in({result}, name) == numbers_in({attribute}, name);
  return is_float || (is_same && (attribute.dtype != "float64" || !name.starts_with("valid_"))) ? result : attribute;
}

/// What xarray makes of version 3's attribute: a float is the base64 of a double, and a complex number a pair of them.
Attribute decoded_mark(const Json& value, const ElementType& element) {
  if (element.name.starts_with("bytes") && value.is_string()) {
    const std::vector<std::byte> bytes = from_base64(value.get_ref<const std::string&>());
    return text_attribute("_FillValue", {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  std::vector<std::byte> doubles;
  for (const Json& part :
       element.name.find("float") != std::string::npos || element.name.starts_with("complex") ? value : Json()) {
    std::ranges::copy(from_base64(part.is_string() ? part.get<std::string>() : ""), std::back_inserter(doubles));
  }
  return doubles.size() == 8 || doubles.size() == 16 ? attribute_of("_FillValue", doubles, dtype_of<double>())
                                                     : attribute_from("_FillValue", value);
}

}  // namespace

ZarrReader::ZarrReader(InputFolder& store, const ReadOptions& options)
    : store_(&store),
      options_(options),
      version_(store.size_of("zarr.json") ? 3 : 2),
      is_consolidated_(store.size_of(".zmetadata")) {
  std::set<std::string> seen;
  std::vector<std::string> strangers;
  visit("", 0, seen, strangers);
  relate_arrays();
  contents_.format_version = std::to_string(version_) + (is_ome_ ? ", OME-Zarr" : "");
  if (!strangers.empty()) {
    contents_.extras.push_back("files that are no part of Zarr: " + names_text(strangers));
  }
  if (is_ome_) {
    contents_.native_extras.emplace_back("OME-Zarr metadata, beyond the axes and their steps");
  }
  contents_.described = describe_attributes(*this);
}

Json ZarrReader::document(const std::string& key) const {
  const std::unique_ptr<InputFile> file = store_->open(key);
  return naming(key, [&] {
    if (file && file->size() > max_metadata_bytes) {
      throw Error(ErrorCode::bad_file, "it has more than " + std::to_string(max_metadata_bytes) + " bytes");
    }
    return file ? parse_object(file->peek(0, file->size())) : Json();
  });
}

bool ZarrReader::visit(const std::string& path, int depth, std::set<std::string>& seen,
                       std::vector<std::string>& strangers) {
  const Json own = document(within(path, version_ == 3 ? "zarr.json" : ".zarray"));
  if (own.is_null() && (version_ == 3 || !store_->size_of(within(path, ".zgroup")))) {
    return false;
  }
  Json attributes = version_ == 3 ? member(own, "attributes") : document(within(path, ".zattrs"));
  attributes = attributes.is_object() ? attributes : Json::object();
  if (version_ == 3 ? text_member(own, "node_type") != "group" : !own.is_null()) {
    naming(within(path, version_ == 3 ? "zarr.json" : ".zarray"), [&] { add_array(path, own, std::move(attributes)); });
    return true;
  }
  std::error_code ignored;
  if (depth > max_group_depth ||
      !seen.insert(std::filesystem::canonical(store_->path() + "/" + path, ignored)).second) {
    throw Error(ErrorCode::bad_file, "the group " + in_quotes(path) + " is a link to another, or lies more than " +
                                         std::to_string(max_group_depth) + " deep");
  }
  is_consolidated_ = is_consolidated_ || member(own, "consolidated_metadata").is_object();
  groups_[path] = std::move(attributes);
  contents_.groups.insert(contents_.groups.end(), path.empty() ? 0 : 1, path);
  std::vector<std::string> names;
  store_->list(path, [&](const std::string& name) { return names.push_back(name), true; });
  std::ranges::sort(names);
  for (const std::string& name : names) {
    if (!is_metadata_name(name) && !visit(within(path, name), depth + 1, seen, strangers) && !name.starts_with('.')) {
      strangers.push_back(within(path, name));
    }
  }
  return true;
}

void ZarrReader::add_array(const std::string& path, const Json& document, Json attributes) {
  Node node{parse_array(document, version_), std::move(attributes)};
  const ArrayMetadata& metadata = node.metadata;
  ArrayInfo array{.name = path, .element = metadata.element, .shape = metadata.shape};
  array.immovable =
      metadata.has_strings && metadata.obstacle.empty() ? "has variable-length elements" : metadata.obstacle;
  array.column_major =
      array.immovable.empty() && array.shape.size() > 1 && std::ranges::is_sorted(metadata.order, std::greater());

  const Json& names = member(document, "dimension_names").is_array() ? member(document, "dimension_names")
                                                                     : member(node.attributes, dimensions_key);
  if (names.is_array() && names.size() == array.shape.size()) {
    node.states_dimensions = true;
    for (const Json& name : names) {
      array.dimensions.push_back(name.is_string() ? name.get<std::string>() : "");
    }
    node.attributes.erase(dimensions_key);
  }
  if (const std::string key(layout_key); node.attributes.contains(key)) {
    array.layout = decode_layout(text_member(node.attributes, key), array);
    node.attributes.erase(key);
  }
  Chunking chunking = chunking_with(metadata.codecs);
  chunking.chunk = metadata.chunk;
  chunking.shard = metadata.shard;
  chunking.fill = metadata.fill;
  chunking.fill.resize(static_cast<std::size_t>(array.immovable.empty() ? array.element.size : 0));
  array.chunking = std::make_shared<const Chunking>(std::move(chunking));
  contents_.arrays.push_back(std::move(array));
  nodes_.push_back(std::move(node));
}

void ZarrReader::relate_arrays() {
  std::vector<ArrayInfo>& arrays = contents_.arrays;
  std::map<std::string, std::size_t> by_name;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    by_name[arrays[i].name] = i;
  }
  for (const auto& [group, attributes] : groups_) {
    for (Level& level : levels_in(attributes)) {
      if (const auto found = by_name.find(within(group, level.path));
          found != by_name.end() && level.axes.size() == arrays[found->second].shape.size()) {
        is_ome_ = nodes_[found->second].is_level = true;
        nodes_[found->second].sizes = std::move(level.sizes);
        arrays[found->second].dimensions = std::move(level.axes);
      }
    }
  }
  // The levels of an image have one name for axes of different lengths.
  // Nor do names that only repeat the letters of a layout record say that arrays belong together.
  contents_.shares_dimensions = !is_ome_ && std::ranges::any_of(arrays, [](const ArrayInfo& array) {
    return !array.dimensions.empty() && array.layout.empty();
  });
  if (!contents_.shares_dimensions) {
    return;
  }
  // A dimension is its group's own, unless a group further out has its coordinate.
  for (ArrayInfo& array : arrays) {
    for (std::size_t axis = 0; axis < array.dimensions.size(); ++axis) {
      std::string& name = array.dimensions[axis];
      std::string group = group_of(array.name);
      const auto has_coordinate = [&] {
        return by_name.contains(group + name) && arrays[by_name[group + name]].shape == Extents{array.shape[axis]};
      };
      while (!group.empty() && !has_coordinate()) {
        group = group_of(group.substr(0, group.size() - 1));
      }
      name.insert(0, name.empty() ? "" : has_coordinate() ? group : group_of(array.name));
    }
  }
  Roles roles(arrays);
  roles.follow("", attributes(std::nullopt));
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    roles.follow(arrays[i].name, attributes(i));
  }
}

Attributes ZarrReader::group_attributes(const std::string& group) {
  Attributes result;
  if (const auto found = groups_.find(group); found != groups_.end()) {
    for (const auto& [name, value] : found->second.items()) {
      if (!is_ome_ || !is_ome_key(name)) {
        result.push_back(attribute_from(name, value));
      }
    }
  }
  return result;
}

Attributes ZarrReader::attributes(std::optional<std::size_t> array) {
  if (!array) {
    return group_attributes("");
  }
  const Node& node = nodes_[*array];
  const ElementType& element = node.metadata.element;
  Attributes result;
  for (const auto& [name, value] : node.attributes.items()) {
    result.push_back(typed(name == "_FillValue" ? decoded_mark(value, element) : attribute_from(name, value), element));
  }
  apply_changes(result, node.sizes);
  // To xarray, version 2's fill value marks what is missing.
  if (const std::optional<DType> type = number_type(element);
      version_ == 2 && node.states_dimensions && !node.is_level && !node.metadata.fill.empty() && type) {
    apply_changes(result, {attribute_of("_FillValue", node.metadata.fill, *type)});
  }
  return result;
}

}  // namespace restride::files::zarr
