#include "files/formats/idx/idx_format.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "files/codecs/gzip.hpp"
#include "files/io/messages.hpp"
#include "files/model/offset_io.hpp"

namespace restride::files::idx {
namespace {

struct Type {
  unsigned char code;
  std::string_view name;
};

constexpr std::array types{Type{0x08, "uint8"}, Type{0x09, "int8"},    Type{0x0b, "int16"},
                           Type{0x0c, "int32"}, Type{0x0d, "float32"}, Type{0x0e, "float64"}};

/// The header is big-endian 32-bit words: two zero bytes, the type and the rank, then each extent.
constexpr std::int64_t word_bytes = 4;

std::optional<std::uint32_t> word_at(gzip::Bytes& file, std::int64_t index) {
  std::array<unsigned char, word_bytes> bytes{};
  if (!file.read(index * word_bytes, std::as_writable_bytes(std::span(bytes)))) {
    return std::nullopt;
  }
  return std::uint32_t{bytes[0]} << 24U | bytes[1] << 16U | bytes[2] << 8U | bytes[3];
}

/// Null unless `first` is the first word of an IDX file.
const Type* type_of(std::uint32_t first) {
  const auto* type = std::ranges::find(types, first >> 8U, &Type::code);
  return type != types.end() && (first & 0xffU) != 0 ? type : nullptr;
}

class IdxReader final : public OffsetReader {
 public:
  explicit IdxReader(const InputFile& file) : file_(&file), bytes_(file) {
    const ArrayInfo array = read_header();
    size_ = array.bytes();
    const std::int64_t present = file.size() - start_;
    if (bytes_.is_gzipped() ? size_ / max_deflate_ratio > file.size() : size_ > present) {
      throw Error(ErrorCode::bad_file,
                  "it is truncated: IDX " + array.element.name + " " + shape_text(array.shape) + " needs " +
                      std::to_string(size_) + " bytes of data, and the file has " +
                      (bytes_.is_gzipped() ? std::to_string(file.size()) + " gzipped" : std::to_string(present)) +
                      "; copy or download it again");
    }
    if (!bytes_.is_gzipped() && present > size_) {
      contents_.extras.push_back(std::to_string(present - size_) + " trailing bytes");
    }
    contents_.arrays = {array};
    if (size_ == 0) {
      check_end();
    }
  }

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }
  [[nodiscard]] Access access(std::size_t /*array*/) const override {
    return {.kind = bytes_.is_gzipped() ? Access::Kind::sequential : Access::Kind::random};
  }

  void read_bytes(std::size_t /*array*/, std::int64_t offset, std::span<std::byte> buffer) override {
    if (!bytes_.read(start_ + offset, buffer)) {
      throw wrong_size("is truncated: it unpacks to fewer", "copy or download it again");
    }
    if (offset + std::ssize(buffer) == size_) {
      check_end();
    }
  }

 private:
  ArrayInfo read_header() {
    const std::uint32_t first = word_at(bytes_, 0).value_or(0);
    const Type* type = type_of(first);
    if (type == nullptr) {
      throw Error(ErrorCode::bad_file, "it does not start as an IDX file does; leave out " + option("input_format"));
    }
    ArrayInfo array{.name = {}, .element = element_of(DType(type->name), true), .shape = Extents(first & 0xffU)};
    for (std::int64_t& extent : array.shape) {
      const auto word = word_at(bytes_, start_ / word_bytes);
      if (!word) {
        throw Error(ErrorCode::bad_file, "it is truncated within its IDX header; copy or download it again");
      }
      extent = *word;
      start_ += word_bytes;
    }
    return array;
  }

  /// Reading on to the end also checks the CRC.
  void check_end() {
    std::byte beyond{};
    if (bytes_.is_gzipped() && bytes_.read(start_ + size_, {&beyond, 1})) {
      throw wrong_size("unpacks to more", "gunzip it first to convert it without the rest");
    }
  }

  [[nodiscard]] Error wrong_size(const std::string& problem, const std::string& way_out) const {
    return {ErrorCode::bad_file, "cannot read " + file_->path() + ": it " + problem + " than the " +
                                     std::to_string(size_) + " bytes of data that its IDX header states; " + way_out};
  }

  const InputFile* file_;
  gzip::Bytes bytes_;
  std::int64_t start_ = word_bytes;
  std::int64_t size_ = 0;
  Contents contents_;
};

bool recognises(const InputFile& file) {
  gzip::Bytes bytes(file);
  return type_of(word_at(bytes, 0).value_or(0)) != nullptr;
}

std::unique_ptr<Reader> open(const InputFile& file, const ReadOptions& /*options*/) {
  return naming_errors(file.path(), [&] { return std::make_unique<IdxReader>(file); });
}

}  // namespace

const FileFormat format{.name = "idx", .recognises = recognises, .open = open};

}  // namespace restride::files::idx
