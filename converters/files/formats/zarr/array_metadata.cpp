#include "files/formats/zarr/array_metadata.hpp"

#include <algorithm>
#include <numeric>

#include "restride/axes.hpp"

namespace restride::files::zarr {
namespace {

using Kind = Codec::Kind;

constexpr std::array shuffle_words{"noshuffle", "shuffle", "bitshuffle"};

Error malformed(const std::string& field, const Json& value) {
  return {ErrorCode::bad_file,
          "its " + field + " is " + printable(to_text(value, -1).substr(0, 200)) + ", which is not valid"};
}

Extents extents_from(const Json& list, const char* field, std::int64_t least, std::optional<std::size_t> rank = {}) {
  if (!list.is_array() || list.size() != rank.value_or(list.size()) ||
      !std::all_of(list.begin(), list.end(),
                   [&](const Json& item) { return item.is_number_integer() && item.get<std::int64_t>() >= least; })) {
    throw malformed(field, list);
  }
  return list.get<Extents>();
}

int small_number(const Json& value, int otherwise) {
  return value.is_number_integer() ? static_cast<int>(std::clamp<std::int64_t>(value, -99, 1 << 24)) : otherwise;
}

void lack(ArrayMetadata& array, const std::string& what) {
  array.obstacle = array.obstacle.empty() ? "needs " + what + ", which restride lacks" : array.obstacle;
}

/// A codec from bytes to bytes, as numcodecs or version 3 describes it.
void add_codec(ArrayMetadata& array, Codecs& codecs, std::string name, const Json& settings) {
  name.erase(0, name.starts_with("numcodecs.") ? 10 : 0);
  if (name == "bitround") {
    return;  // It has nothing to undo.
  }
  for (const Kind kind :
       {Kind::gzip, Kind::zlib, Kind::zstd, Kind::blosc, Kind::shuffle, Kind::crc32c, Kind::fletcher32}) {
    Codec codec = Codec::usual(kind);
    if (codec.name() != name || text_member(settings, "location", "end") != "end") {
      continue;
    }
    const int level = small_number(member(settings, kind == Kind::blosc ? "clevel" : "level"), codec.level);
    codec.level = level < 0 && kind != Kind::zstd ? codec.level : std::min(level, codec.highest_level());
    codec.element_size = std::max(small_number(member(settings, "elementsize"), 4), 1);
    codec.checksum = member(settings, "checksum") == true;
    codec.inner = printable(text_member(settings, "cname", "lz4").substr(0, 16));
    const auto* word = std::ranges::find(shuffle_words, text_member(settings, "shuffle"));
    codec.shuffles = word != shuffle_words.end() ? static_cast<int>(word - shuffle_words.begin())
                                                 : small_number(member(settings, "shuffle"), 1);
    codec.shuffles = codec.shuffles < 0 || codec.shuffles > 2 ? 1 : codec.shuffles;
    if (codec.missing() != nullptr) {
      array.obstacle = "needs the codec " + name + ", and this restride was built without " + codec.missing();
    }
    codecs.push_back(codec);
    return;
  }
  lack(array, "the codec " + in_quotes(name.substr(0, 80)));
}

void take_sharding(ArrayMetadata& array, const Json& settings);

/// Version 3's list, from the array to the stored bytes.
void take_codecs(ArrayMetadata& array, const Json& list, Codecs& codecs, bool is_index) {
  if (!list.is_array() || list.size() > 32) {
    throw malformed("list of codecs", list);
  }
  for (const Json& entry : list) {
    const std::string name = entry.is_string() ? entry.get<std::string>() : text_member(entry, "name");
    const Json& settings = member(entry, "configuration");
    if (name == "bytes" || name == "endian") {
      if (text_member(settings, "endian") == "big" && (is_index || array.element.name == "record")) {
        lack(array, "a big-endian index or record");
      } else if (text_member(settings, "endian") == "big" && array.element.numpy_descr.starts_with("'<")) {
        array.element.big_endian = true;
        array.element.numpy_descr[1] = '>';
      }
    } else if (name == "transpose" && !is_index) {
      const Json& given = member(settings, "order");
      std::vector<std::size_t> order = array.order;
      if (given == "F") {
        std::ranges::reverse(order);
      } else if (given != "C") {
        const Extents axes = extents_from(given, "transposition", 0, order.size());
        std::ranges::transform(axes, order.begin(),
                               [&](std::size_t axis) { return axis < order.size() ? array.order[axis] : axis; });
      }
      if (!std::ranges::is_permutation(order, array.order)) {
        throw malformed("transposition", given);
      }
      array.order = order;
    } else if (name == "sharding_indexed" && !is_index && array.shard.empty() && !array.shape.empty() &&
               &entry == &list.back()) {
      take_sharding(array, settings);
    } else if (name != "vlen-utf8" || !array.has_strings) {
      add_codec(array, codecs, name, settings);
    }
  }
}

void take_sharding(ArrayMetadata& array, const Json& settings) {
  const Json& given = member(settings, "chunk_shape");
  const Extents inner = extents_from(given, "shape of inner chunks", 1, array.shape.size());
  array.shard = array.chunk;
  array.index_order = array.order;
  for (std::size_t i = 0; i < inner.size(); ++i) {
    array.chunk[array.order[i]] = inner[i];
    if (array.shard[array.order[i]] % inner[i] != 0) {
      throw malformed("shape of inner chunks", given);
    }
  }
  array.index_is_first = text_member(settings, "index_location") == "start";
  take_codecs(array, member(settings, "codecs"), array.codecs, false);
  take_codecs(array, member(settings, "index_codecs"), array.index_codecs, true);
  if (!std::ranges::all_of(array.index_codecs, &Codec::is_checksum)) {
    lack(array, "a compressed index");
  }
}

void take_version_2(ArrayMetadata& array, const Json& document) {
  array.chunk = extents_from(member(document, "chunks"), "shape of chunks", 0, array.shape.size());
  if (text_member(document, "order") == "F") {
    std::ranges::reverse(array.order);
  }
  array.separator = text_member(document, "dimension_separator") == "/" ? '/' : '.';
  Json steps = member(document, "filters").is_array() ? member(document, "filters") : Json::array();
  if (steps.size() > 32) {
    throw malformed("list of filters", steps);
  }
  steps.push_back(member(document, "compressor"));
  for (const Json& step : steps) {
    if (!step.is_null() && (text_member(step, "id") != "vlen-utf8" || !array.has_strings)) {
      add_codec(array, array.codecs, text_member(step, "id"), step);
    }
  }
}

void take_version_3(ArrayMetadata& array, const Json& document) {
  const Json& grid = member(document, "chunk_grid");
  if (text_member(grid, "name") != "regular") {
    lack(array, "the chunk grid " + in_quotes(text_member(grid, "name")));
    array.chunk.assign(array.shape.size(), 1);
    return;
  }
  array.chunk =
      extents_from(member(member(grid, "configuration"), "chunk_shape"), "shape of chunks", 0, array.shape.size());
  const Json& keys = member(document, "chunk_key_encoding");
  const std::string encoding = keys.is_string() ? keys.get<std::string>() : text_member(keys, "name");
  array.has_key_prefix = encoding != "v2";
  array.separator =
      text_member(member(keys, "configuration"), "separator", array.has_key_prefix ? "/" : ".") == "/" ? '/' : '.';
  if (encoding != "default" && encoding != "v2") {
    lack(array, "the key encoding " + in_quotes(encoding));
  }
  if (!member(document, "storage_transformers").empty()) {
    lack(array, "a storage transformer");
  }
  for (const auto& [key, value] : document.items()) {
    if (key != "attributes" && member(value, "must_understand") == true) {
      lack(array, "the extension " + in_quotes(key));
    }
  }
  take_codecs(array, member(document, "codecs"), array.codecs, false);
}

Json codec_to_json(const Codec& codec, std::int64_t element_size, int version) {
  Json settings = Json::object();
  if (codec.kind == Kind::blosc) {
    settings = {{"cname", codec.inner}, {"clevel", codec.level}, {"blocksize", 0}, {"shuffle", codec.shuffles}};
    if (version == 3) {
      settings.update({{"shuffle", shuffle_words[codec.shuffles]}, {"typesize", element_size}});
    }
  } else if (codec.compresses()) {
    settings["level"] = codec.level;
  } else if (codec.kind == Kind::shuffle) {
    settings["elementsize"] = codec.element_size;
  }
  if (codec.kind == Kind::zstd && version == 3) {
    settings["checksum"] = codec.checksum;
  }
  if (version == 2) {
    settings["id"] = codec.name();
    return settings;
  }
  return settings.empty() ? Json{{"name", codec.name()}} : Json{{"name", codec.name()}, {"configuration", settings}};
}

}  // namespace

std::string ArrayMetadata::key_at(const Extents& index) const {
  std::string key = has_key_prefix ? "c" : "";
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    key.append(key.empty() ? 0 : 1, separator).append(std::to_string(index[axis] / entry()[axis]));
  }
  return key.empty() ? "0" : key;
}

std::int64_t ArrayMetadata::place_in_shard(const Extents& index) const {
  std::int64_t place = 0;
  for (const std::size_t axis : index_order) {
    place = place * (shard[axis] / chunk[axis]) + index[axis] % shard[axis] / chunk[axis];
  }
  return place;
}

ArrayMetadata parse_array(const Json& document, int version) {
  if (member(document, "zarr_format") != version) {
    throw malformed("zarr_format", member(document, "zarr_format"));
  }
  ArrayMetadata array{.element = {"unknown", 0, false, "'|V0'"},
                      .shape = extents_from(member(document, "shape"), "shape", 0)};
  if (array.shape.size() > 64) {
    throw Error(ErrorCode::bad_file, "it has more than 64 axes");
  }
  array.order.resize(array.shape.size());
  std::iota(array.order.begin(), array.order.end(), 0);
  const Json& type = member(document, version == 2 ? "dtype" : "data_type");
  const Json& filters = member(document, "filters");
  array.has_strings = type == "string" || (type == "|O" && filters.is_array() && !filters.empty() &&
                                           text_member(filters[0], "id") == "vlen-utf8");
  try {
    array.element =
        array.has_strings ? ElementType{"variable-length", 8, false, "'|O'"} : type_from_json(type, version);
  } catch (const Error& error) {
    array.obstacle = error.what();
  }
  (version == 2 ? take_version_2 : take_version_3)(array, document);
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    if (array.entry()[axis] == 0 && array.shape[axis] > 0) {
      throw malformed("shape of chunks", array.entry());
    }
    array.chunk[axis] = std::max<std::int64_t>(array.chunk[axis], 1);
    if (!array.shard.empty()) {
      array.shard[axis] = std::max(array.shard[axis], array.chunk[axis]);
    }
  }
  // Twice over, so that an edge chunk's end can be counted too.
  for (const Extents* extents : {&std::as_const(array).shape, &array.entry()}) {
    static_cast<void>(checked_bytes(4 * std::max<std::int64_t>(array.element.size, 8), *extents));
  }
  if (std::ssize(array.shape) > max_rank) {
    lack(array, "more than " + std::to_string(max_rank) + " axes");
  }
  if (const Json& fill = member(document, "fill_value"); array.has_strings) {
    array.string_fill = text_member(document, "fill_value");
  } else if (!fill.is_null() && array.obstacle.empty()) {
    array.fill = fill_from_json(fill, array.element);
  }
  return array;
}

Json to_json(const ArrayMetadata& array, int version) {
  const bool is_reversed = !std::ranges::is_sorted(array.order);
  const Json fill = array.has_strings ? Json("") : fill_to_json(array.fill, array.element, version);
  Json steps = Json::array();
  for (const Codec& codec : array.codecs) {
    steps.push_back(codec_to_json(codec, codec.element_size, version));
  }
  if (version == 2) {
    const bool compresses = !array.codecs.empty() && array.codecs.back().compresses();
    Json filters(steps.begin(), steps.end() - (compresses ? 1 : 0));
    if (array.has_strings) {
      filters.insert(filters.begin(), Json{{"id", "vlen-utf8"}});
    }
    return {{"zarr_format", 2},
            {"shape", array.shape},
            {"chunks", array.chunk},
            {"dtype", array.has_strings ? Json("|O") : type_to_json(array.element, 2)},
            {"fill_value", array.fill.empty() ? Json() : fill},
            {"order", is_reversed ? "F" : "C"},
            {"filters", filters.empty() ? Json() : filters},
            {"compressor", compresses ? steps.back() : Json()},
            {"dimension_separator", std::string(1, array.separator)}};
  }
  const auto step = [](const char* name, Json settings) {
    return Json{{"name", name}, {"configuration", std::move(settings)}};
  };
  const Json little = step("bytes", {{"endian", "little"}});
  steps.insert(steps.begin(), array.has_strings ? step("vlen-utf8", Json::object()) : little);
  if (is_reversed) {
    steps.insert(steps.begin(), step("transpose", {{"order", array.order}}));
  }
  if (!array.shard.empty()) {
    steps = Json::array({step("sharding_indexed", {{"chunk_shape", array.chunk},
                                                   {"codecs", steps},
                                                   {"index_codecs", Json::array({little, Json{{"name", "crc32c"}}})},
                                                   {"index_location", "end"}})});
  }
  return {{"zarr_format", 3},
          {"node_type", "array"},
          {"shape", array.shape},
          {"data_type", array.has_strings ? Json("string") : type_to_json(array.element, 3)},
          {"chunk_grid", step("regular", {{"chunk_shape", array.entry()}})},
          {"chunk_key_encoding", step("default", {{"separator", "/"}})},
          {"fill_value", fill},
          {"codecs", steps}};
}

}  // namespace restride::files::zarr
