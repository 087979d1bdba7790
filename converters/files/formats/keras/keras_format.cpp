#include "files/formats/keras/keras_format.hpp"

#include <filesystem>

#include "files/codecs/compressors.hpp"
#include "files/formats/hdf5/hdf5_format.hpp"
#include "files/io/zip/archive.hpp"

namespace restride::files::keras {
namespace {

constexpr const char* weights_name = "model.weights.h5";

/// Keras stores the member as it is. One that another program has deflated is unpacked into a file without a name.
const InputFile& weights_in(const InputFile& file, zipped::Archive& archive) {
  const std::int64_t size = archive.size_of(weights_name).value_or(-1);
  if (size < 0) {
    throw Error(ErrorCode::bad_file, std::string("it has no ") + weights_name);
  }
  const std::optional<std::int64_t> offset = archive.offset_of(weights_name);
  std::error_code ignored;
  const std::string name = "a temporary copy of the weights of " + file.path();
  const Descriptor copy =
      offset ? Descriptor() : open_nameless(std::filesystem::temp_directory_path(ignored) / "", name);
  std::uint32_t sum = 0;
  ByteBuffer buffer;
  for (std::int64_t done = 0; done < size; done += 1 << 18) {
    const std::span bytes = buffer.take(std::min<std::int64_t>(size - done, 1 << 18));
    offset ? file.read(*offset + done, bytes) : archive.read_entry(weights_name, done, bytes);
    offset ? void(sum = zip_checksum(sum, bytes)) : write_all(copy, done, bytes, name);
  }
  if (offset && sum != archive.member(weights_name).crc) {
    throw Error(ErrorCode::bad_file,
                std::string("its member ") + weights_name + " is damaged (CRC error); copy or download it again");
  }
  return file.part(offset ? file.descriptor() : copy.get(), offset.value_or(0), size);
}

std::unique_ptr<Reader> open(const InputFile& file, const ReadOptions& options) {
  return naming_errors(file.path(), [&] {
    zipped::Archive archive(file);
    std::vector<std::string> others = archive.keys();
    std::erase(others, weights_name);
    return hdf5::open_within(weights_in(file, archive), options, "other members (" + short_list(others) + ")");
  });
}

}  // namespace

const FileFormat format{.name = "keras",
                        .recognises = [](const InputFile& file) { return zipped::has_member(file, weights_name); },
                        .open = open,
                        .holds_many = true,
                        .family = "hdf5"};

}  // namespace restride::files::keras
