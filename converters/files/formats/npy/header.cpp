#include "files/formats/npy/header.hpp"

#include "files/formats/npy/descr.hpp"
#include "files/formats/npy/literal.hpp"
#include "restride/error.hpp"

namespace restride::files::npy {
namespace {

constexpr std::int64_t length_offset = 8;  // After the magic and two bytes of version.
constexpr std::int64_t alignment = 64;

std::int64_t length_bytes(int version) { return version == 1 ? 2 : 4; }

std::string read_part(const Source& file, std::int64_t offset, std::int64_t count) {
  if (offset + count > file.size) {
    throw Error(ErrorCode::bad_file, "it is truncated: its header needs at least " + std::to_string(offset + count) +
                                         " bytes, and the file has " + std::to_string(file.size));
  }
  if (count > max_header_bytes) {
    throw Error(ErrorCode::unsupported, "its header has " + std::to_string(count) + " bytes, and the limit is " +
                                            std::to_string(max_header_bytes));
  }
  return file.read(offset, count);
}

const Literal& entry(const Literal& dict, std::string_view key) {
  for (std::size_t i = 0; i < dict.items.size(); i += 2) {
    if (dict.items[i].text == key) {
      return dict.items[i + 1];
    }
  }
  throw Error(ErrorCode::bad_file, "its header has no key '" + std::string(key) + "'");
}

ArrayInfo parse_array(const Literal& dict) {
  if (dict.kind != Literal::Kind::dict) {
    throw Error(ErrorCode::bad_file, "its header is not a Python dict");
  }
  for (std::size_t i = 0; i < dict.items.size(); i += 2) {
    const std::string& key = dict.items[i].text;
    if (key != "descr" && key != "fortran_order" && key != "shape") {
      throw Error(ErrorCode::bad_file, "its header has the extra key " + dict.items[i].to_string() +
                                           "; only descr, fortran_order and shape are allowed");
    }
    if (&entry(dict, key) != &dict.items[i + 1]) {
      throw Error(ErrorCode::bad_file, "its header has the key '" + key + "' twice");
    }
  }
  const Literal& order = entry(dict, "fortran_order");
  if (order.kind != Literal::Kind::boolean) {
    throw Error(ErrorCode::bad_file,
                "its header's fortran_order is " + order.to_string() + ", and must be True or False");
  }
  ArrayInfo array;
  array.element = parse_descr(entry(dict, "descr"));
  array.shape = parse_shape(entry(dict, "shape"));
  array.column_major = order.number != 0;
  return array;
}

}  // namespace

Header read_header(const Source& file) {
  const std::string start = read_part(file, 0, length_offset);
  const int major = static_cast<unsigned char>(start[magic.size()]);
  const int minor = static_cast<unsigned char>(start[magic.size() + 1]);
  if (major < 1 || major > 3 || minor != 0) {
    throw Error(ErrorCode::unsupported, "it has .npy version " + std::to_string(major) + "." + std::to_string(minor) +
                                            ", and restride reads 1.0, 2.0 and 3.0");
  }
  std::int64_t length = 0;
  int shift = 0;
  for (const char byte : read_part(file, length_offset, length_bytes(major))) {
    length |= std::int64_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  const std::int64_t offset = length_offset + length_bytes(major);
  const Literal dict = parse_literal(read_part(file, offset, length), major == 3 ? Encoding::utf8 : Encoding::latin1);
  const ArrayInfo array = parse_array(dict);
  if (const std::int64_t present = file.size - offset - length; present < array.bytes()) {
    throw Error(ErrorCode::bad_file, "it is truncated: " + array.element.name + " " + shape_text(array.shape) +
                                         " needs " + std::to_string(array.bytes()) +
                                         " bytes of data, and the file has " + std::to_string(present) +
                                         "; copy or download it again");
  }
  return {major, offset + length, array};
}

std::string header_bytes(const ArrayInfo& array) {
  std::string dict = "{'descr': " + array.element.numpy_descr +
                     ", 'fortran_order': " + (array.column_major ? "True" : "False") +
                     ", 'shape': " + shape_text(array.shape) + ", }";
  const auto padded_length = [&](int version) {
    const std::int64_t offset = length_offset + length_bytes(version);
    return ((offset + std::ssize(dict) + alignment) / alignment * alignment) - offset;
  };
  const int version = padded_length(1) <= 0xffff ? 1 : 2;
  const std::int64_t length = padded_length(version);

  std::string bytes(magic);
  bytes += {static_cast<char>(version), '\0'};
  for (int i = 0; i < length_bytes(version); ++i) {
    bytes += static_cast<char>(length >> (8 * i));
  }
  dict.resize(static_cast<std::size_t>(length - 1), ' ');
  return bytes + dict + '\n';
}

}  // namespace restride::files::npy
