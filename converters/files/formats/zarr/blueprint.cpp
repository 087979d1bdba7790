#include <algorithm>
#include <cmath>
#include <numeric>

#include "files/formats/zarr/ome.hpp"
#include "files/formats/zarr/zarr_reader.hpp"
#include "files/formats/zarr/zarr_writer.hpp"
#include "files/io/system.hpp"
#include "files/model/layout_record.hpp"
#include "files/plan/dimensions.hpp"

namespace restride::files::zarr {
namespace {

using Kind = Codec::Kind;

void check_path(const std::string& path) {
  for (std::string rest = path; !rest.empty();
       rest = rest.substr(0, std::max(group_of(rest).size(), std::size_t{1}) - 1)) {
    const std::string name = name_of(rest);
    if (name.empty() || name == "." || name == ".." || is_metadata_name(name) || name.size() > 255 ||
        rest.front() == '/' || name.find_first_of(std::string_view("\0\\", 2)) != std::string::npos) {
      throw Error(ErrorCode::unsupported,
                  "Zarr cannot hold the name " + in_quotes(path) + "; write .npz or .safetensors instead");
    }
  }
}

Json object_of(const Attributes& attributes) {
  Json object = Json::object();
  for (const Attribute& attribute : attributes) {
    if (attribute.values.index() != 0) {
      object[attribute.name] = to_json(attribute);
    }
  }
  return object;
}

Codecs codecs_of(const Chunking& chunking, std::int64_t element_size, int version) {
  Codecs codecs;
  if (std::optional<Codec> codec = chunking.compressor) {
    // Version 3 has neither zlib nor a shuffle among its standard codecs.
    codec->kind = version == 3 && codec->kind == Kind::zlib ? Kind::gzip : codec->kind;
    codec->element_size = element_size;
    codecs.push_back(*codec);
  }
  if (chunking.has_checksum && version == 3) {
    codecs.push_back({.kind = Kind::crc32c});
  }
  return codecs;
}

/// As xarray writes the attribute in version 3.
Json encoded_mark(const std::vector<std::byte>& mark, const ElementType& element) {
  if (element.name.starts_with("complex")) {
    const ElementType part = element_of(DType(TypeKind::floating, element.size / 2));
    return Json::array({encoded_mark({mark.begin(), mark.begin() + part.size}, part),
                        encoded_mark({mark.begin() + part.size, mark.end()}, part)});
  }
  if (element.name.find("float") != std::string::npos) {
    return to_base64(cast_elements(mark, DType(element.name), {.dtype = dtype_of<double>()}));
  }
  return is_text(element) ? Json(text_of(mark, element)) : fill_to_json(mark, element, 3);
}

class Planner {
 public:
  explicit Planner(const WriteRequest& request)
      : request_(&request),
        source_(dynamic_cast<const ZarrReader*>(request.source)),
        version_(request.zarr_format != 0 ? request.zarr_format
                 : source_ != nullptr     ? source_->version()
                                          : 3),
        makes_image_(is_ome_path(request.path) && (source_ == nullptr || !source_->is_ome())) {}

  Blueprint run() && {
    const std::span<const ArrayPlan> plans = request_->arrays;
    const bool is_ome = source_ != nullptr && source_->is_ome();
    if (makes_image_ && plans.size() != 1) {
      makes_image_ = false;
      result_.warnings.emplace_back("the output gets no OME metadata, as that is made only for a single array");
    }
    const auto dimensions =
        is_ome ? std::vector<std::vector<std::string>>() : settled_dimensions(plans, result_.warnings);
    std::map<std::string, const ArrayPlan*> by_name;
    for (std::size_t i = 0; i < plans.size(); ++i) {
      const ArrayInfo& array = plans[i].output;
      check_path(array.name);
      by_name[array.name] = &plans[i];
      const bool is_named =
          !array.dimensions.empty() || (source_ != nullptr && source_->node(plans[i].ancestor).states_dimensions) ||
          (request_->source->contents().shares_dimensions && (source_ == nullptr || array.shape.empty()));
      naming(array.name,
             [&] { add_array(plans[i], is_named ? &(is_ome ? array.dimensions : dimensions[i]) : nullptr); });
    }
    std::set<std::string> groups(request_->groups.begin(), request_->groups.end());
    for (const auto& [name, plan] : by_name) {
      for (std::size_t slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1)) {
        groups.insert(name.substr(0, slash));
      }
    }
    if (!by_name.contains("") || plans.size() > 1 || !groups.empty()) {
      groups.insert("");
    }
    for (const std::string& group : groups) {
      if (by_name.contains(group)) {
        throw Error(ErrorCode::unsupported,
                    "in Zarr, " + in_quotes(group) +
                        " would be both an array and the group of others; write .npz or .safetensors instead");
      }
      add_group(group, by_name);
    }
    if (!groups.empty() && (source_ != nullptr ? source_->is_consolidated() : has_names_)) {
      consolidate();
    }
    return std::move(result_);
  }

 private:
  void add_document(const std::string& path, Json own, Json attributes, const char* key) {
    const std::string folder = path.empty() ? path : path + "/";
    if (version_ == 3) {
      own["attributes"] = std::move(attributes);
    } else {
      result_.documents[folder + ".zattrs"] = std::move(attributes);
    }
    result_.documents[folder + (version_ == 3 ? "zarr.json" : key)] = std::move(own);
  }

  void add_group(const std::string& path, const std::map<std::string, const ArrayPlan*>& by_name) {
    check_path(path);
    Json attributes = source_ != nullptr && source_->groups().contains(path)
                          ? source_->groups().at(path)
                          : object_of(path.empty() ? request_->source->attributes(std::nullopt)
                                                   : request_->source->group_attributes(path));
    if (source_ != nullptr && source_->is_ome()) {
      const auto plan_of = [&](const std::string& level) {
        const auto found = by_name.find(path.empty() ? level : path + "/" + level);
        return found == by_name.end() ? nullptr : found->second;
      };
      std::ranges::move(follow_levels(attributes, version_ == source_->version() ? 0 : version_, plan_of),
                        std::back_inserter(result_.warnings));
    }
    if (makes_image_ && path.empty()) {
      const ArrayPlan& plan = request_->arrays.front();
      attributes.update(new_image(plan.output, attributes_of(*request_, plan), version_, result_.warnings));
    }
    add_document(path, version_ == 3 ? Json{{"zarr_format", 3}, {"node_type", "group"}} : Json{{"zarr_format", 2}},
                 std::move(attributes), ".zgroup");
  }

  void add_array(const ArrayPlan& plan, const std::vector<std::string>* dimensions) {
    const ArrayInfo& array = plan.output;
    const Chunking& chunking = *array.chunking;
    const ZarrReader::Node* old = source_ == nullptr ? nullptr : &source_->node(plan.ancestor);
    if (std::ssize(array.shape) > max_rank) {
      throw Error(ErrorCode::unsupported,
                  "it has more than " + std::to_string(max_rank) + " axes; write .npz or .h5 instead");
    }
    if (version_ == 2 && !chunking.shard.empty()) {
      if (request_->asks_for_shards) {
        throw Error(ErrorCode::invalid_argument, option("shards") + " needs " + option("zarr_format", "3"));
      }
      result_.warnings.push_back(in_quotes(array.name) + " loses its shards, which version 2 lacks");
    }
    ArrayMetadata metadata{.element = array.element,
                           .has_strings = is_text(array.element),
                           .shape = array.shape,
                           .chunk = chunking.chunk,
                           .shard = version_ == 3 ? chunking.shard : Extents(),
                           .has_key_prefix = version_ == 3,
                           .fill = chunking.fill};
    metadata.codecs = codecs_of(chunking, metadata.has_strings ? 1 : array.element.size, version_);
    metadata.separator =
        version_ == 3 || makes_image_ ||
                (old != nullptr && (old->is_level || (source_->version() == 2 && old->metadata.separator == '/')))
            ? '/'
            : '.';
    metadata.order.resize(array.shape.size());
    std::iota(metadata.order.begin(), metadata.order.end(), 0);
    metadata.index_order = metadata.order;
    if (array.column_major) {
      std::ranges::reverse(metadata.order);
    }
    metadata.fill.resize(static_cast<std::size_t>(array.element.size));

    const Attributes typed = attributes_of(*request_, plan);
    Json attributes = old != nullptr ? old->attributes : object_of(typed);
    for (const Attribute& change : plan.attributes) {
      change.values.index() == 0 ? void(attributes.erase(change.name))
                                 : void(attributes[change.name] = to_json(change));
    }
    const std::vector<std::byte> mark = missing_mark(typed, array.element);
    // With names, version 2 cannot keep a fill value that marks nothing. Mere letters are not worth that.
    const bool prefers_fill = plan.input.dimensions.empty() && !array.layout.empty() && plan.keeps_fill && mark.empty();
    const bool states_names =
        dimensions != nullptr &&
        (version_ == 3 || (old != nullptr && old->is_level ? old->states_dimensions : !prefers_fill));
    const bool is_for_xarray = states_names && (old == nullptr || !old->is_level);
    bool fills = !metadata.has_strings;
    if (version_ == 3 && !mark.empty()) {
      attributes["_FillValue"] = encoded_mark(mark, array.element);
    } else if (version_ == 2 && is_for_xarray && !metadata.has_strings) {
      // To xarray, this version's fill value marks what is missing, so a fill of zero would mask the zeros.
      const bool is_nan = fill_to_json(metadata.fill, array.element, 2) == "NaN";
      const bool is_zero = std::ranges::count(metadata.fill, std::byte{}) == array.element.size;
      fills = mark.empty() ? is_nan || (is_zero && old != nullptr) : mark == metadata.fill;
      metadata.fill = mark.empty() && is_nan ? metadata.fill : mark;
      attributes.erase(mark.empty() ? "" : "_FillValue");
    } else if (version_ == 2 && !mark.empty()) {
      attributes["_FillValue"] = to_json(*find_attribute(typed, "_FillValue"));
    }
    if (version_ == 2 && (metadata.has_strings || (old != nullptr && old->metadata.fill.empty() && !plan.recast))) {
      metadata.fill.clear();
    }
    if (!array.layout.empty()) {
      attributes[std::string(layout_key)] = encode_layout(array.layout);
    }
    Json own = to_json(metadata, version_);
    if (states_names) {
      Json& names = version_ == 3 ? own["dimension_names"] : attributes[dimensions_key];
      names = Json::array();
      std::ranges::transform(*dimensions, std::back_inserter(names), name_of);
      has_names_ = true;
    }
    add_document(array.name, std::move(own), std::move(attributes), ".zarray");
    result_.arrays.push_back(std::move(metadata));
    result_.fills.push_back(fills);
  }

  void consolidate() {
    if (version_ == 2) {
      const Json all = result_.documents;
      result_.documents[".zmetadata"] = {{"metadata", all}, {"zarr_consolidated_format", 1}};
      return;
    }
    const Json nothing{{"kind", "inline"}, {"must_understand", false}, {"metadata", Json::object()}};
    Json all = nothing;
    for (const auto& [key, document] : result_.documents) {
      if (const std::string folder = group_of(key); !folder.empty()) {
        Json& copy = all["metadata"][folder.substr(0, folder.size() - 1)] = document;
        if (text_member(document, "node_type") == "group") {
          copy["consolidated_metadata"] = nothing;
        }
      }
    }
    result_.documents["zarr.json"]["consolidated_metadata"] = std::move(all);
  }

  const WriteRequest* request_;
  const ZarrReader* source_;
  int version_;
  bool makes_image_;
  bool has_names_ = false;
  Blueprint result_;
};

}  // namespace

Blueprint blueprint_of(const WriteRequest& request) { return Planner(request).run(); }

}  // namespace restride::files::zarr
