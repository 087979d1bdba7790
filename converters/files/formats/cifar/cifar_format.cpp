#include "files/formats/cifar/cifar_format.hpp"

#include <algorithm>

#include "files/formats/foreign_formats.hpp"
#include "files/io/messages.hpp"
#include "files/model/offset_io.hpp"

namespace restride::files::cifar {
namespace {

constexpr std::int64_t image_bytes = 3 * 32 * 32;

void check_records(const InputFile& file, std::int64_t label_bytes) {
  const std::int64_t record_bytes = label_bytes + image_bytes;
  if (file.size() > 0 && file.size() % record_bytes == 0 && file.peek(0, 2) != "\x80\x02") {
    return;
  }
  if (const auto foreign = foreign_format(file)) {
    throw Error(ErrorCode::unsupported,
                "it is " + std::string(foreign->name) + ", not the binary version of CIFAR; " + foreign->advice);
  }
  std::string way_out = "copy or download it again";
  if (file.size() > 0 && file.size() % (image_bytes + 3 - label_bytes) == 0) {
    way_out = "its size fits " + option("input_format", label_bytes == 1 ? "cifar100" : "cifar10");
  } else if (file.size() > 0 && file.size() % image_bytes == 0) {
    way_out = "for images without labels, pass " + option("input_format", "raw") + " " +
              option("input_dtype", "uint8") + " " + option("shape", "-1,3,32,32");
  }
  throw Error(ErrorCode::bad_file, "its " + std::to_string(file.size()) +
                                       " bytes are not one or more whole records of " + std::to_string(record_bytes) +
                                       " bytes; " + way_out);
}

/// Array 0 is the images, and each label byte is a further array.
class CifarReader final : public OffsetReader {
 public:
  CifarReader(const InputFile& file, const std::vector<std::string>& labels)
      : file_(&file), label_bytes_(std::ssize(labels)) {
    check_records(file, label_bytes_);
    const std::int64_t count = file.size() / (label_bytes_ + image_bytes);
    const ElementType element = element_of(dtype_of<std::uint8_t>());
    contents_.arrays.push_back({.name = "images", .element = element, .shape = {count, 3, 32, 32}, .layout = "NCHW"});
    for (const std::string& name : labels) {
      contents_.arrays.push_back({.name = name, .element = element, .shape = {count}});
    }
  }

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }

  void read_bytes(std::size_t array, std::int64_t offset, std::span<std::byte> buffer) override {
    const std::int64_t field_bytes = array == 0 ? image_bytes : 1;
    const std::int64_t field_start = array == 0 ? label_bytes_ : static_cast<std::int64_t>(array) - 1;
    while (!buffer.empty()) {
      const std::int64_t within = offset % field_bytes;
      const std::int64_t count = std::min(field_bytes - within, std::ssize(buffer));
      file_->read(offset / field_bytes * (label_bytes_ + image_bytes) + field_start + within,
                  buffer.first(static_cast<std::size_t>(count)));
      buffer = buffer.subspan(static_cast<std::size_t>(count));
      offset += count;
    }
  }

 private:
  const InputFile* file_;
  std::int64_t label_bytes_;
  Contents contents_;
};

std::unique_ptr<Reader> open(const InputFile& file, const std::vector<std::string>& labels) {
  return naming_errors(file.path(), [&] { return std::make_unique<CifarReader>(file, labels); });
}

std::unique_ptr<Reader> open10(const InputFile& file, const ReadOptions& /*options*/) { return open(file, {"labels"}); }

std::unique_ptr<Reader> open100(const InputFile& file, const ReadOptions& /*options*/) {
  return open(file, {"coarse_labels", "fine_labels"});
}

}  // namespace

const FileFormat format10{.name = "cifar10", .open = open10};
const FileFormat format100{.name = "cifar100", .open = open100};

}  // namespace restride::files::cifar
