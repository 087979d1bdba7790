#include "files/formats/matlab/matlab_format.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "files/codecs/byte_order.hpp"
#include "files/codecs/zlib_cursor.hpp"
#include "files/model/offset_io.hpp"
#include "restride/tensor_view.hpp"

namespace restride::files::matlab {
namespace {

constexpr std::int64_t header_bytes = 128;
constexpr std::uint32_t matrix_tag = 14;
constexpr std::uint32_t compressed_tag = 15;
constexpr std::uint32_t complex_flag = 0x800;
constexpr std::uint32_t logical_flag = 0x200;
constexpr std::uint32_t opaque_class = 17;

/// By the number in a tag.
constexpr std::array<std::string_view, 14> stored_types{
    "", "int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "", "float64", "", "", "int64", "uint64"};
/// By the number in an array's flags. Those from `first_number_class` up to the last but two are numbers.
constexpr std::array<std::string_view, 18> classes{"unknown", "cell",    "struct", "object", "char",     "sparse",
                                                   "float64", "float32", "int8",   "uint8",  "int16",    "uint16",
                                                   "int32",   "uint32",  "int64",  "uint64", "function", "object"};
constexpr std::uint32_t first_number_class = 6;

Error damaged(const std::string& problem) {
  return {ErrorCode::bad_file, problem + "; copy or download the file again"};
}

/// Where one variable lies in the file.
struct Place {
  std::int64_t offset = 0;
  std::int64_t size = 0;
  bool is_compressed = false;
  std::int64_t numbers = 0;  ///< The tag of its real parts, in its unpacked bytes.
  bool is_complex = false;
};

/// A tag, and where its data lies.
struct Element {
  std::uint32_t type = 0;
  std::int64_t start = 0;
  std::int64_t size = 0;
  std::int64_t next = 0;
};

/// The unpacked bytes of one variable. Going back in compressed ones starts again.
class Bytes {
 public:
  Bytes(const InputFile& file, const Place& place, bool swaps) : file_(&file), place_(place), swaps_(swaps) {}

  [[nodiscard]] std::int64_t most() const { return place_.size * (place_.is_compressed ? max_deflate_ratio : 1); }

  /// Words of `unit` bytes, in the machine's order.
  void read(std::int64_t offset, std::span<std::byte> buffer, std::int64_t unit) {
    if (std::ssize(buffer) > most() - offset) {
      throw damaged("a variable is truncated");
    }
    if (place_.is_compressed) {
      if (!cursor_ || cursor_->is_past(offset)) {
        cursor_ = std::make_unique<ZlibCursor>(*file_, place_.offset, place_.size);
      }
      cursor_->copy(offset, std::ssize(buffer), buffer.data(), 1);
    } else {
      file_->read(place_.offset + offset, buffer);
    }
    if (swaps_ && unit > 1) {
      swap_byte_order(unit, buffer);
    }
  }

  std::uint32_t word(std::int64_t offset) {
    std::uint32_t value = 0;
    read(offset, std::as_writable_bytes(std::span(&value, 1)), 4);
    return value;
  }

  /// Up to 4 bytes of data may stand in the tag itself, whose upper half then counts them.
  Element element(std::int64_t offset) {
    const std::uint32_t first = word(offset);
    if (first >> 16U != 0) {
      return {first & 0xffffU, offset + 4, std::min(first >> 16U, 4U), offset + 8};
    }
    const std::int64_t size = word(offset + 4);
    return {first, offset + 8, size, offset + 8 + (size + 7) / 8 * 8};
  }

  void reach_checksum() {
    if (cursor_) {
      cursor_->finish();
    }
  }

 private:
  const InputFile* file_;
  Place place_;
  bool swaps_;
  std::unique_ptr<ZlibCursor> cursor_;
};

bool recognises(const InputFile& file) {
  const std::string end = file.peek(header_bytes - 4, 4);
  return (end == std::string_view("\0\1IM", 4) || end == std::string_view("\1\0MI", 4)) &&
         file.peek(0, 4).find('\0') == std::string::npos;
}

class MatlabReader final : public OffsetReader {
 public:
  explicit MatlabReader(const InputFile& file) : file_(&file), swaps_(file.peek(header_bytes - 2, 2) == "MI") {
    if (!recognises(file)) {
      throw Error(ErrorCode::bad_file,
                  "it does not start as a .mat file of version 5 to 7 does; leave out " + option("input_format"));
    }
    contents_.format_version = '5';
    Bytes all(file, {.size = file.size()}, swaps_);
    for (std::int64_t offset = header_bytes; offset < file.size();) {
      const Element tag = all.element(offset);
      if (tag.start != offset + 8 || tag.size > file.size() - tag.start ||
          (tag.type != matrix_tag && tag.type != compressed_tag)) {
        throw damaged("it is truncated or damaged at byte " + std::to_string(offset));
      }
      if (tag.size > 0) {
        add(tag.type == compressed_tag ? Place{tag.start, tag.size, true} : Place{offset, tag.size + 8});
      }
      offset = tag.start + tag.size;
    }
    if (!others_.empty()) {
      contents_.unread.push_back("variables that are no numeric arrays: " + short_list(others_));
    }
  }

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }
  [[nodiscard]] Access access(std::size_t array) const override {
    return {.kind = places_[array].is_compressed ? Access::Kind::sequential : Access::Kind::random};
  }

  void read_bytes(std::size_t array, std::int64_t offset, std::span<std::byte> buffer) override {
    const ArrayInfo& info = contents_.arrays[array];
    naming_errors(file_->path(), [&] {
      naming(info.name, [&] {
        if (parts_.empty() || current_ != array) {
          open_array(array);
        }
        for (std::size_t part = 0; part < parts_.size(); ++part) {
          read_part(part, offset / info.element.size, buffer);
        }
        if (offset + std::ssize(buffer) == info.bytes()) {
          parts_.back().first.reach_checksum();
        }
      });
    });
  }

 private:
  void add(Place place) {
    if (place.is_compressed) {
      contents_.format_version = '7';
    }
    Bytes bytes(*file_, place, swaps_);
    const Element flags = bytes.element(8);
    const std::uint32_t bits = bytes.word(flags.start);
    const std::uint32_t kind = (bits & 0xffU) < classes.size() ? bits & 0xffU : 0;
    const Element extents = kind == opaque_class ? Element{.next = flags.next} : bytes.element(flags.next);
    ArrayInfo array;
    array.shape.resize(std::min<std::int64_t>(extents.size / 4, 65));
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
      array.shape[axis] = bytes.word(extents.start + 4 * static_cast<std::int64_t>(axis));
    }
    const Element name = bytes.element(extents.next);
    if (array.shape.size() > 64 || name.size > 4096) {
      throw damaged("a variable has more than 64 axes, or a name of more than 4096 bytes");
    }
    array.name.resize(static_cast<std::size_t>(name.size));
    bytes.read(name.start, std::as_writable_bytes(std::span(array.name)), 1);
    if (array.name.empty()) {
      return;  // What objects share.
    }
    if (kind < first_number_class || kind >= classes.size() - 2 || !names_.insert(array.name).second) {
      others_.push_back(in_quotes(array.name) + " (" +
                        std::string(names_.contains(array.name) ? "repeated" : classes[kind]) + ")");
      return;
    }
    place.numbers = name.next;
    place.is_complex = (bits & complex_flag) != 0;
    const std::string_view type = place.is_complex ? (classes[kind] == "float32" ? "complex64" : "complex128")
                                  : (bits & logical_flag) != 0 ? "bool"
                                                               : classes[kind];
    array.element = element_of(DType(type));
    array.column_major = array.shape.size() > 1;
    if (array.bytes() > 0) {
      naming(array.name, [&] { return numbers_at(bytes, place.numbers, array); });
    }
    contents_.arrays.push_back(std::move(array));
    places_.push_back(place);
  }

  /// A double is often stored as a smaller integer.
  static Element numbers_at(Bytes& bytes, std::int64_t offset, const ArrayInfo& array) {
    const Element numbers = bytes.element(offset);
    if (numbers.type >= stored_types.size() || stored_types[numbers.type].empty() ||
        numbers.size > bytes.most() - numbers.start ||
        numbers.size != checked_bytes(DType(stored_types[numbers.type]).size(), array.shape)) {
      throw damaged("its data does not fit its shape " + shape_text(array.shape));
    }
    return numbers;
  }

  /// All the real parts come before the imaginary ones, so each kind has a place of its own in the bytes.
  void open_array(std::size_t array) {
    parts_.clear();
    current_ = contents_.arrays.size();
    for (int part = 0; part < (places_[array].is_complex ? 2 : 1); ++part) {
      Bytes bytes(*file_, places_[array], swaps_);
      const Element numbers =
          numbers_at(bytes, part == 0 ? places_[array].numbers : parts_[0].second.next, contents_.arrays[array]);
      parts_.emplace_back(std::move(bytes), numbers);
    }
    current_ = array;
  }

  void read_part(std::size_t part, std::int64_t first, std::span<std::byte> buffer) {
    auto& [bytes, numbers] = parts_[part];
    const ElementType& element = contents_.arrays[current_].element;
    const DType from(stored_types[numbers.type]);
    const DType to = parts_.size() == 2 ? DType(TypeKind::floating, element.size / 2) : DType(element.name);
    if (from == to && parts_.size() == 1) {
      bytes.read(numbers.start + first * from.size(), buffer, from.size());
      return;
    }
    const std::int64_t count = std::ssize(buffer) / element.size;
    for (std::int64_t done = 0, step = 0; done < count; done += step) {
      step = std::min<std::int64_t>(count - done, 1 << 15);
      const std::span stored = staging_.take(static_cast<std::size_t>(step * from.size()));
      bytes.read(numbers.start + (first + done) * from.size(), stored, from.size());
      TensorView(stored.data(), from, Layout(Format("X"), {step}))
          .copy_to(TensorView(&buffer[done * element.size + part * to.size()], to,
                              Layout("X", Extents{step}, Extents{std::ssize(parts_)})),
                   {.threads = 1}, {.dtype = to});
    }
  }

  const InputFile* file_;
  bool swaps_;
  Contents contents_;
  std::vector<Place> places_;
  std::set<std::string> names_;
  std::vector<std::string> others_;
  std::size_t current_ = 0;
  std::vector<std::pair<Bytes, Element>> parts_;
  ByteBuffer staging_;
};

std::unique_ptr<Reader> open(const InputFile& file, const ReadOptions& /*options*/) {
  return naming_errors(file.path(), [&] { return std::make_unique<MatlabReader>(file); });
}

}  // namespace

const FileFormat format{.name = "matlab", .recognises = recognises, .open = open};

}  // namespace restride::files::matlab
