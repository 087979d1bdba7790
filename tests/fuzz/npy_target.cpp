// The input is a whole .npy file. It is also tried as a line of header and then the data, because a fuzzer rarely
// changes a text and its stored length together.
#include "files/formats/npy/header.hpp"
#include "files/formats/npy/npy_format.hpp"
#include "fuzz/file_checks.hpp"
#include "fuzz/targets.hpp"

namespace restride::fuzz {
namespace {

namespace npy = files::npy;

npy::Header header_of(std::string_view bytes) {
  return npy::read_header({std::ssize(bytes), [&](std::int64_t offset, std::int64_t count) {
                             require(offset >= 0 && count >= 0 && offset + count <= std::ssize(bytes),
                                     "a header is read from inside its file");
                             return std::string(bytes.substr(offset, count));
                           }});
}

void check_npy(std::string_view bytes) {
  const files::InputFile file(put_file("a.npy", bytes));
  const auto reader = open_unless_refused(npy::format, file);
  if (!reader) {
    return;
  }
  require(bytes.starts_with(npy::magic), "only a .npy file is read as one");
  const npy::Header header = header_of(bytes);
  const std::string_view rest = bytes.substr(header.data_offset);
  const std::string data = read_array(*reader, 0, rest.size());
  require(rest.starts_with(data), "the data follows the header");
  require(reader->contents().extras.empty() == (rest == data), "trailing bytes are reported");

  const files::ArrayInfo& array = header.array;
  const npy::Header again = header_of(npy::header_bytes(array) + data);
  require(again.data_offset % 64 == 0, "written data is aligned");
  require(again.array.shape == array.shape && again.array.column_major == array.column_major &&
              again.array.element.numpy_descr == array.element.numpy_descr &&
              again.array.element.size == array.element.size &&
              again.array.element.big_endian == array.element.big_endian,
          "a written header is read back as it was");
}

}  // namespace

void npy_target(std::string_view input) {
  check_npy(input);
  const std::string text(take_line(input));
  // Version 2 is Latin-1, and version 3 is UTF-8.
  for (const int version : {2, 3}) {
    check_npy(std::string(npy::magic) + little_endian(version, 2) + little_endian(text.size(), 4) + text +
              std::string(input));
  }
}

}  // namespace restride::fuzz
