#include "files/model/offset_io.hpp"

namespace restride::files {

void OffsetReader::read(std::size_t array, const Box& box, std::span<std::byte> buffer) {
  const ArrayInfo& info = contents().arrays[array];
  for_each_run(info.stored_shape(), box, [&](std::int64_t first, std::int64_t count) {
    const auto size = static_cast<std::size_t>(count * info.element.size);
    read_bytes(array, first * info.element.size, buffer.first(size));
    buffer = buffer.subspan(size);
  });
}

void OffsetWriter::write(std::size_t array, const Box& box, std::span<const std::byte> bytes) {
  const ArrayInfo& info = arrays_[array].output;
  for_each_run(info.stored_shape(), box, [&](std::int64_t first, std::int64_t count) {
    const auto size = static_cast<std::size_t>(count * info.element.size);
    write_bytes(array, first * info.element.size, bytes.first(size));
    bytes = bytes.subspan(size);
  });
}

}  // namespace restride::files
