// The input is a whole IDX file, gzipped or not. A plain one is also gzipped here, because a fuzzer cannot find a CRC.
#include <zlib.h>

#include "files/codecs/gzip.hpp"
#include "files/formats/idx/idx_format.hpp"
#include "fuzz/file_checks.hpp"
#include "fuzz/targets.hpp"

namespace restride::fuzz {
namespace {

/// One gzip member that holds one stored block.
std::string gzipped(std::string_view bytes) {
  const uLong crc = ::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return "\x1f\x8b\x08" + std::string(7, '\0') + '\1' + little_endian(bytes.size(), 2) +
         little_endian(~bytes.size(), 2) + std::string(bytes) + little_endian(crc, 4) + little_endian(bytes.size(), 4);
}

struct Array {
  files::Extents shape;
  std::string data;
};

std::optional<Array> read_file(std::string_view bytes) {
  const files::InputFile file(put_file("a.idx", bytes));
  const auto reader = open_unless_refused(files::idx::format, file);
  if (!reader) {
    return std::nullopt;
  }
  const auto read = [&](std::size_t limit) {
    return Array{reader->contents().arrays.at(0).shape, read_array(*reader, 0, limit)};
  };
  if (!bytes.starts_with(files::gzip::magic)) {
    return read(bytes.size());
  }
  // Only unpacking shows whether the data is all there.
  return unless_refused([&] { return read((bytes.size() + 1) * files::max_deflate_ratio); }, check_refusal);
}

}  // namespace

void idx_target(std::string_view input) {
  const auto array = read_file(input);
  if (input.starts_with(files::gzip::magic) || input.size() > 0xffff) {
    return;
  }
  const std::size_t cut = input.size() / 3;
  const auto unpacked = read_file(gzipped(input.substr(0, cut)) + gzipped(input.substr(cut)));
  if (!array) {
    require(!unpacked, "gzip makes no bad file good");
    return;
  }
  require(array->shape.size() == static_cast<unsigned char>(input.at(3)), "the fourth byte is the rank");
  const std::string_view rest = input.substr(4 + (4 * array->shape.size()));
  require(rest.starts_with(array->data), "the data follows the extents");
  require(unpacked.has_value() == (rest == array->data), "a gzipped file is read unless it has trailing bytes");
  require(!unpacked || (unpacked->shape == array->shape && unpacked->data == array->data), "gzip changes no array");
}

}  // namespace restride::fuzz
