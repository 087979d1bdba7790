#include "files/formats/safetensors/json_text.hpp"

#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "files/io/messages.hpp"

namespace restride::files::safetensors {
namespace {

using Json = nlohmann::json;

/// Without the library's own prefix, such as `[json.exception.parse_error.101] `.
std::string reason_of(const Json::exception& error) {
  const std::string_view text = error.what();
  return printable(text.substr(text.find(' ') + 1, 300));
}

/// Builds a `Header` from parsing events, because a tree of 100,000 tensors would be ten times as large and would hide
/// repeated keys. The depth is 1 among the tensors, 2 among a tensor's fields, and 3 in its shape or offsets.
class HeaderEvents final : public Json::json_sax_t {
 public:
  Header take() { return std::move(header_); }

  bool null() override { return (depth_ == 1 && in_metadata()) || other(); }
  bool boolean(bool /*value*/) override { return other(); }
  bool number_integer(std::int64_t /*value*/) override { return other(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return other(); }
  bool binary(Json::binary_t& /*value*/) override { return other(); }

  bool number_unsigned(std::uint64_t value) override {
    if (depth_ != 3 || numbers() == nullptr || value > std::numeric_limits<std::int64_t>::max()) {
      return other();
    }
    numbers()->push_back(static_cast<std::int64_t>(value));
    return true;
  }

  bool string(std::string& value) override {
    if (depth_ == 2 && in_metadata()) {
      header_.metadata.emplace(field_, std::move(value));
    } else if (depth_ == 2 && field_ == "dtype") {
      entry_.dtype = std::move(value);
    } else {
      other();
    }
    return true;
  }

  bool key(std::string& text) override {
    if (depth_ > 2) {
      return true;
    }
    if (!(depth_ == 1 ? names_ : fields_).insert(text).second) {
      throw Error(ErrorCode::bad_file, "its header has the key " + in_quotes(text) + " twice");
    }
    if (depth_ == 1) {
      entry_ = {text};
      fields_.clear();
    } else {
      field_ = text;
    }
    return true;
  }

  bool start_object(std::size_t /*size*/) override { return enter(depth_ < 2); }
  bool start_array(std::size_t /*size*/) override { return enter(depth_ == 2 && numbers() != nullptr); }
  bool end_array() override { return --depth_ >= 0; }

  bool end_object() override {
    if (--depth_ == 1 && !in_metadata()) {
      if (!fields_.contains("dtype") || !fields_.contains("shape") || entry_.offsets.size() != 2) {
        throw Error(ErrorCode::bad_file,
                    "its tensor " + in_quotes(entry_.name) + " needs a dtype, a shape and two data_offsets");
      }
      header_.entries.push_back(std::exchange(entry_, {}));
    }
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    throw Error(ErrorCode::bad_file, "its header is not valid JSON: " + reason_of(error));
  }

 private:
  [[nodiscard]] bool in_metadata() const { return entry_.name == metadata_key; }

  std::vector<std::int64_t>* numbers() {
    if (in_metadata() || (field_ != "shape" && field_ != "data_offsets")) {
      return nullptr;
    }
    return field_ == "shape" ? &entry_.shape : &entry_.offsets;
  }

  bool enter(bool expected) {
    if (!expected) {
      other();
    }
    ++depth_;
    return true;
  }

  /// A value that is allowed only within a field that this version does not know.
  bool other() {
    if (in_metadata()) {
      throw Error(ErrorCode::bad_file, "its __metadata__ must map names to strings, and holds something else");
    }
    if (depth_ < 2) {
      throw Error(ErrorCode::bad_file, "its header's entry " + in_quotes(entry_.name) + " is not a JSON object");
    }
    if (field_ == "dtype" || numbers() != nullptr) {
      throw Error(ErrorCode::bad_file, "the " + field_ + " of its tensor " + in_quotes(entry_.name) + " must be " +
                                           (field_ == "dtype" ? "a string" : "a list of integers from 0 to 2^63 - 1"));
    }
    return true;
  }

  Header header_;
  Entry entry_;
  std::string field_;
  std::set<std::string> names_;
  std::set<std::string> fields_;
  int depth_ = 0;
};

Json parse_index_tree(std::string_view text) {
  // Keys are counted in the weight map only. The depth is capped because writing a tree recurses.
  constexpr int max_depth = 64;
  std::string section;
  std::set<std::string> names;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > max_depth) {
      throw Error(ErrorCode::unsupported, "its JSON is nested more than " + std::to_string(max_depth) + " deep");
    }
    if (event == Json::parse_event_t::key && depth == 1) {
      section = value;
    } else if (event == Json::parse_event_t::key && section == "weight_map" && !names.insert(value).second) {
      throw Error(ErrorCode::bad_file, "its weight_map lists " + in_quotes(value.get<std::string>()) + " twice");
    }
    return true;
  };
  try {
    return Json::parse(text, check);
  } catch (const Json::exception& error) {
    throw Error(ErrorCode::bad_file, "it is not valid JSON: " + reason_of(error));
  }
}

}  // namespace

Header parse_header(std::string_view text) {
  // The library takes a NUL for the end of the text.
  if (text.find('\0') != std::string_view::npos) {
    throw Error(ErrorCode::bad_file, "its header holds a NUL byte, and may be padded only with spaces");
  }
  HeaderEvents events;
  Json::sax_parse(text, &events);
  return events.take();
}

std::string json_string(const std::string& text) {
  try {
    return Json(text).dump();
  } catch (const Json::exception&) {
    throw Error(ErrorCode::unsupported, "safetensors needs UTF-8 names, and " + in_quotes(text) + " is not; rename it");
  }
}

Index parse_index(std::string_view text) {
  Json tree = parse_index_tree(text);
  if (!tree.contains("weight_map") || !tree["weight_map"].is_object()) {
    throw Error(ErrorCode::bad_file, "it has no weight_map object, which says the shard of each tensor");
  }
  Index index;
  for (const auto& [name, shard] : tree["weight_map"].items()) {
    if (!shard.is_string()) {
      throw Error(ErrorCode::bad_file, "its weight_map gives no file name for " + in_quotes(name));
    }
    index.shard_of.emplace(name, shard);
  }
  tree.erase("weight_map");
  for (const auto& [key, value] : tree.items()) {
    if (key != "metadata") {
      index.other_fields.push_back(key);
    } else if (value.is_object()) {
      for (const auto& field : value.items()) {
        if (field.key() != "total_size") {
          index.other_fields.push_back(field.key());
        }
      }
    } else if (!value.is_null()) {
      throw Error(ErrorCode::bad_file, "its metadata is not a JSON object");
    }
  }
  index.rest = tree.dump();
  return index;
}

std::string index_text(const Index& index, std::int64_t total_size) {
  Json tree = Json::parse(index.rest);
  tree["metadata"]["total_size"] = total_size;
  tree["weight_map"] = index.shard_of;
  return tree.dump(2) + '\n';
}

}  // namespace restride::files::safetensors
