// The numbers of fields are those of onnx.proto. Protobuf's libraries need a whole message in memory or mapped, and a
// model may be larger than the budget, so the few fields that matter are picked out of the file.
#include "files/formats/onnx/onnx_format.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <unordered_set>
#include <utility>

#include "files/io/cursor.hpp"
#include "files/model/offset_io.hpp"

namespace restride::files::onnx {
namespace {

constexpr int max_graph_depth = 64;
constexpr std::size_t max_tensors = std::size_t{1} << 17U;
constexpr std::size_t max_axes = 64;
constexpr std::int64_t max_text_bytes = 4096;
constexpr std::size_t max_name_bytes = std::size_t{16} << 20U;
/// Many tensors may point at the same external bytes. Together they may have this many times the bytes of the files,
/// beyond an allowance.
constexpr std::int64_t max_expansion = 64;
constexpr std::int64_t expansion_allowance = std::int64_t{1} << 30;

/// By `TensorProto.DataType`. Strings and the packed types of 4 bits and less have none.
constexpr std::array<std::string_view, 25> type_names{
    "",          "float32",    "uint8",    "int8",          "uint16",          "int16",       "int32",
    "int64",     "",           "bool",     "float16",       "float64",         "uint32",      "uint64",
    "complex64", "complex128", "bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz",
    "",          "",           "",         "float8_e8m0fnu"};

enum Wire : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

[[noreturn]] void damaged(const std::string& problem) {
  throw Error(ErrorCode::bad_file, problem + "; copy or download it again");
}

std::uint64_t read_varint(Cursor& cursor) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const unsigned byte = cursor.byte();
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) {
      return value;
    }
  }
  damaged("it has a number of over 64 bits before byte " + std::to_string(cursor.position()));
}

/// Where the value of a field lies in the file.
struct Field {
  std::uint64_t number = 0;
  unsigned wire = delimited;
  std::int64_t start = 0;
  std::int64_t end = 0;

  [[nodiscard]] bool is(std::uint64_t wanted, Wire kind = delimited) const { return number == wanted && wire == kind; }
};

Field field_at(Cursor& cursor, std::int64_t position, const Field& message) {
  cursor.seek(position);
  const std::uint64_t tag = read_varint(cursor);
  Field field{tag >> 3U, static_cast<unsigned>(tag & 7U)};
  const std::uint64_t length = field.wire == delimited ? read_varint(cursor) : field.wire == fixed64 ? 8 : 4;
  field.start = cursor.position();
  field.wire == varint ? static_cast<void>(read_varint(cursor)) : cursor.skip(length);
  field.end = cursor.position();
  if (field.number == 0 || (field.wire > delimited && field.wire != fixed32) || field.end > message.end) {
    damaged("its field at byte " + std::to_string(position) + " is damaged");
  }
  cursor.seek(field.start);
  return field;
}

/// `visit` finds the cursor at the field's value, and may move it.
template <class Visit>
void for_each_field(Cursor& cursor, const Field& message, const Visit& visit) {
  for (std::int64_t position = message.start; position < message.end;) {
    const Field field = field_at(cursor, position, message);
    position = field.end;
    visit(field);
  }
}

std::string text_of(Cursor& cursor, const Field& field) {
  if (field.end - field.start > max_text_bytes) {
    throw Error(ErrorCode::unsupported,
                "it has a name of over " + std::to_string(max_text_bytes) + " bytes, which is the limit");
  }
  return cursor.text(field.end - field.start);
}

/// The field that lists elements of a type, and how it holds each value. A complex element is two values.
Field list_for(const ElementType& element) {
  const std::string& type = element.name;
  return type == "float32" || type == "complex64"    ? Field{4, fixed32}
         : type == "float64" || type == "complex128" ? Field{10, fixed64}
         : type == "uint32" || type == "uint64"      ? Field{11, varint}
                                                     : Field{type == "int64" ? 7U : 5U, varint};
}

class Model final : public OffsetReader {
 public:
  explicit Model(const InputFile& file) : file_(&file), cursor_(file) {
    bool has_graph = false;
    for_each_field(cursor_, {.end = file.size()}, [&](const Field& field) {
      if (field.is(1, varint)) {
        contents_.format_version = "IR " + std::to_string(read_varint(cursor_));
      } else if (field.is(7)) {
        has_graph = true;
        add_graph(field, 0, "graph");
      }
    });
    if (!has_graph) {
      damaged("it has no graph, so it is truncated or no ONNX model");
    }
    contents_.native_extras.emplace_back("graph");
    if (!left_out_.empty()) {
      contents_.unread.push_back("tensors that are sparse, or of strings or packed bits: " + names_text(left_out_));
    }
  }

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }
  [[nodiscard]] Access access(std::size_t array) const override {
    return {places_[array].file != nullptr ? Access::Kind::random : Access::Kind::sequential};
  }

  void read_bytes(std::size_t array, std::int64_t offset, std::span<std::byte> buffer) override {
    if (const Place& place = places_[array]; place.file != nullptr) {
      place.file->read(place.bytes.start + offset, buffer);
    } else {
      naming_errors(file_->path(),
                    [&] { naming(contents_.arrays[array].name, [&] { decode(array, offset, buffer); }); });
    }
  }

 private:
  /// The elements as they are in `file`, or with none, the message that lists them.
  struct Place {
    const InputFile* file = nullptr;
    Field bytes{};
  };

  /// How far a list has been decoded.
  struct Decoding {
    std::size_t array = SIZE_MAX;
    std::int64_t done = 0;  ///< In bytes of elements.
    Field rest{};           ///< Of the field that is being read.
  };

  /// Graphs within nodes have names of their own, so `scope` tells apart those that repeat one.
  void add_graph(const Field& graph, int depth, const std::string& scope) {
    if (depth > max_graph_depth) {
      throw Error(ErrorCode::unsupported,
                  "its graphs lie more than " + std::to_string(max_graph_depth) + " deep, which is the limit");
    }
    for_each_field(cursor_, graph, [&](const Field& field) {
      if (field.is(5)) {
        add_tensor(field, std::nullopt, scope);
      } else if (field.is(15)) {
        for_each_field(cursor_, field, [&](const Field& part) { part.is(1) ? leave_out(text_in(part, 8)) : void(); });
      }
    });
    for_each_field(cursor_, graph, [&](const Field& field) { field.is(1) ? add_node(field, depth, scope) : void(); });
  }

  void add_node(const Field& node, int depth, const std::string& scope) {
    const bool is_constant = text_in(node, 4) == "Constant";
    bool has_value = false;
    for_each_field(cursor_, node, [&](const Field& attribute) {
      std::optional<std::string> name;
      for_each_field(cursor_, attribute.is(5) ? attribute : Field(), [&](const Field& field) {
        if (field.is(5) && is_constant && !std::exchange(has_value, true)) {
          add_tensor(field, text_in(node, 2), scope);
        } else if (field.is(6) || field.is(11)) {
          add_graph(field, depth + 1, name ? *name : name.emplace(text_in(attribute, 1)));
        }
      });
    });
  }

  std::string text_in(const Field& message, std::uint64_t number) {
    std::string text;
    for_each_field(cursor_, message,
                   [&](const Field& field) { text = field.is(number) ? text_of(cursor_, field) : std::move(text); });
    return text;
  }

  void leave_out(std::string name) {
    check_count();
    count_name(name);
    left_out_.push_back(std::move(name));
  }

  void count_name(const std::string& name) {
    name_bytes_ += name.size();
    if (name_bytes_ > max_name_bytes) {
      throw Error(ErrorCode::unsupported, "its tensors have more than " + std::to_string(max_name_bytes) +
                                              " bytes of names, which is the limit");
    }
  }

  void check_count() const {
    if (places_.size() + left_out_.size() >= max_tensors) {
      throw Error(ErrorCode::unsupported,
                  "it has more than " + std::to_string(max_tensors) + " tensors, which is the limit");
    }
  }

  /// A constant is called like the output of its node.
  void add_tensor(const Field& tensor, const std::optional<std::string>& constant, const std::string& scope) {
    ArrayInfo array;
    array.name = constant ? *constant : text_in(tensor, 8);
    std::uint64_t type = 0;
    for_each_field(cursor_, tensor, [&](const Field& field) {
      type = field.is(2, varint) ? read_varint(cursor_) : type;
      while (field.number == 1 && cursor_.position() < field.end) {
        array.shape.push_back(static_cast<std::int64_t>(read_varint(cursor_)));
        if (array.shape.back() < 0 || array.shape.size() > max_axes) {
          damaged(in_quotes(array.name) + " has a negative extent, or over " + std::to_string(max_axes) + " axes");
        }
      }
    });
    const std::string_view type_name = type < type_names.size() ? type_names[type] : "";
    if (constant && (type_name.find("float") == std::string_view::npos ||
                     std::ranges::all_of(array.shape, [](std::int64_t extent) { return extent <= 1; }))) {
      return;
    }
    if (type_name.empty()) {
      leave_out(array.name);
      return;
    }
    check_count();
    array.element = element_of(DType(type_name));
    places_.push_back(naming(array.name, [&] { return locate(tensor, array); }));
    for (const std::string name = array.name; !names_.insert(array.name).second;) {
      const int repeats = repeats_[scope + "/" + name]++;
      array.name = scope + (repeats == 0 ? "" : "_" + std::to_string(repeats)) + "/" + name;
    }
    count_name(array.name);
    contents_.arrays.push_back(std::move(array));
  }

  Place locate(const Field& tensor, const ArrayInfo& array) {
    const Field list = list_for(array.element);
    std::optional<Field> raw;
    Field packed;
    std::int64_t listed_bytes = 0;
    bool is_external = false;
    for_each_field(cursor_, tensor, [&](const Field& field) {
      raw = field.is(9) ? field : raw;
      packed = field.is(list.number) ? field : packed;
      listed_bytes += field.number == list.number ? field.end - field.start : 0;
      is_external = field.is(14, varint) ? read_varint(cursor_) == 1 : is_external;
    });
    if (is_external) {
      return locate_outside(tensor, array.bytes());
    }
    const std::int64_t bytes = raw ? raw->end - raw->start : listed_bytes;
    const bool is_plain = raw || list.wire != varint;
    if (is_plain || array.bytes() == 0 ? bytes != array.bytes() : bytes < product(array.shape)) {
      damaged("its " + std::to_string(bytes) + " bytes are not those of " + array.element.name + " " +
              shape_text(array.shape));
    }
    return raw || (is_plain && packed.end - packed.start == bytes) ? Place{file_, raw.value_or(packed)}
                                                                   : Place{nullptr, tensor};
  }

  Place locate_outside(const Field& tensor, std::int64_t bytes) {
    std::string location;
    std::int64_t offset = 0;
    std::int64_t length = bytes;
    for_each_field(cursor_, tensor, [&](const Field& entry) {
      const std::string key = entry.is(13) ? text_in(entry, 1) : "";
      if (key == "location") {
        location = text_in(entry, 2);
      } else if (key == "offset" || key == "length") {
        const std::string digits = text_in(entry, 2);
        std::int64_t& number = key == "offset" ? offset : length;
        const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), number);
        if (read.ec != std::errc{} || read.ptr != digits.data() + digits.size() || number < 0) {
          damaged("the " + key + " of its external data is " + in_quotes(digits));
        }
      }
    });
    const InputFile* file = &file_at(location);
    if (length != bytes || offset > file->size() - bytes) {
      damaged("it needs " + std::to_string(bytes) + " bytes, and is given " + std::to_string(length) + " from byte " +
              std::to_string(offset) + " of " + printable(file->path()) + ", which has " +
              std::to_string(file->size()));
    }
    room_ -= static_cast<double>(bytes);
    if (room_ < 0) {
      throw Error(ErrorCode::unsupported, "with it, the tensors have over " + std::to_string(max_expansion) +
                                              " times the bytes of the external files, which is the limit");
    }
    return {file, {.start = offset}};
  }

  const InputFile& file_at(const std::string& location) {
    const InputFile*& file = outside_[location];
    if (file == nullptr) {
      count_name(location);
      file = &file_->relative(location);
      if (std::error_code ignored; counted_.insert(std::filesystem::canonical(file->path(), ignored).string()).second) {
        room_ += static_cast<double>(file->size()) * max_expansion;
      }
    }
    return *file;
  }

  /// Returns false at the end of the list.
  bool find_value(const Field& tensor, const Field& list) {
    Field& rest = decoding_.rest;
    while (rest.start >= rest.end && rest.end < tensor.end) {
      rest = field_at(cursor_, rest.end, tensor);
      rest.start = rest.number == list.number ? rest.start : rest.end;
    }
    cursor_.seek(rest.start);
    return rest.start < rest.end;
  }

  void decode(std::size_t array, std::int64_t offset, std::span<std::byte> buffer) {
    const ArrayInfo& info = contents_.arrays[array];
    const Field& tensor = places_[array].bytes;
    const Field list = list_for(info.element);
    const int size = list.wire == varint ? static_cast<int>(info.element.size) : list.wire == fixed32 ? 4 : 8;
    if (decoding_.array != array || decoding_.done > offset) {
      decoding_ = {.array = array, .rest = {.start = tensor.start, .end = tensor.start}};
    }
    for (; decoding_.done < offset + std::ssize(buffer); decoding_.done += size) {
      if (!find_value(tensor, list)) {
        damaged("it lists too few values for " + shape_text(info.shape));
      }
      const std::uint64_t value = list.wire == varint ? read_varint(cursor_) : cursor_.little_endian(size);
      decoding_.rest.start = cursor_.position();
      if (decoding_.done >= offset) {
        std::memcpy(&buffer[decoding_.done - offset], &value, size);
      }
    }
    if (decoding_.done == info.bytes() && (decoding_.rest.start > decoding_.rest.end || find_value(tensor, list))) {
      damaged("it lists too many values for " + shape_text(info.shape));
    }
  }

  const InputFile* file_;
  Cursor cursor_;
  Contents contents_;
  std::vector<Place> places_;
  std::unordered_set<std::string> names_;
  std::map<std::string, int> repeats_;
  std::map<std::string, const InputFile*> outside_;
  std::unordered_set<std::string> counted_;  ///< The files that `room_` has grown by, under whatever names.
  double room_ = expansion_allowance;
  std::size_t name_bytes_ = 0;
  std::vector<std::string> left_out_;
  Decoding decoding_;
};

/// There is no signature. Writers put the fields in order, so a model has its version first, and soon its graph.
bool recognises(const InputFile& file) {
  try {
    Cursor cursor(file);
    const Field model{.end = file.size()};
    Field field = field_at(cursor, 0, model);
    const bool has_version = field.is(1, varint);
    if (file.path().ends_with(".onnx")) {
      return has_version || field.wire == delimited;
    }
    for (int count = 0; has_version && field.number < 7 && count < 6; ++count) {
      field = field_at(cursor, field.end, model);
    }
    return has_version && field.is(7);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

const FileFormat format{.name = "onnx",
                        .recognises = recognises,
                        .open = [](const InputFile& file, const ReadOptions&) -> std::unique_ptr<Reader> {
                          return naming_errors(file.path(), [&] { return std::make_unique<Model>(file); });
                        },
                        .holds_many = true};

}  // namespace restride::files::onnx
