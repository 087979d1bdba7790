#include "files/formats/raw/raw_format.hpp"

#include <algorithm>

#include "files/formats/foreign_formats.hpp"
#include "files/formats/npy/descr.hpp"
#include "files/io/messages.hpp"
#include "files/model/offset_io.hpp"

namespace restride::files::raw {
namespace {

/// A name that `DType` knows, or after a byte order one that NumPy knows: `float32`, `>int16`, `>i2`.
ElementType parse_element(const std::string& text) {
  if (!text.starts_with('<') && !text.starts_with('>')) {
    return element_of(DType(text));
  }
  // NumPy's codes count bytes and restride's short names count bits, so these could mean either.
  if (const std::string code = text.substr(1); code == "f16" || code == "u8" || code == "i8") {
    throw Error(ErrorCode::invalid_argument, option("input_dtype") + " " + text +
                                                 " could count bits or bytes; spell the type out, as in " + text[0] +
                                                 "float16 or " + text[0] + "int64");
  }
  const ElementType element = npy::parse_descr({.kind = npy::Literal::Kind::string, .text = text});
  if (element.size == 0) {
    throw Error(ErrorCode::invalid_argument, option("input_dtype") + " " + text + " has no bytes; give it a length");
  }
  return element;
}

/// `shape` with its -1 worked out. Throws unless it has exactly `bytes`.
Extents fit_shape(Extents shape, const ElementType& element, std::int64_t bytes) {
  const std::string stated = element.name + " " + shape_text(shape);
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) {
    *open = 1;
  }
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) {
    throw Error(ErrorCode::invalid_argument, option("shape") + " takes extents from 0 up, and at most one -1");
  }
  const std::int64_t unit = checked_bytes(element.size, shape);
  if (open == shape.end() ? unit != bytes : unit == 0 || bytes % unit != 0) {
    throw Error(ErrorCode::mismatch, stated + " needs " + (open == shape.end() ? "" : "a multiple of ") +
                                         std::to_string(unit) + " bytes, and it has " + std::to_string(bytes) +
                                         "; check " + option("shape") + ", " + option("input_dtype") + " and " +
                                         option("offset"));
  }
  if (open != shape.end()) {
    *open = bytes / unit;
  }
  return shape;
}

class RawReader final : public OffsetReader {
 public:
  RawReader(const InputFile& file, const ReadOptions& options) : file_(&file), start_(options.offset.value_or(0)) {
    if (options.dtype.empty() || !options.shape) {
      throw Error(ErrorCode::invalid_argument, "a raw file has no header; pass both, as in " +
                                                   option("input_dtype", "uint8") + " " +
                                                   option("shape", "-1,32,32,3"));
    }
    if (file.peek(0, std::ssize(git_lfs_signature)) == git_lfs_signature) {
      throw Error(ErrorCode::unsupported, "it is a Git LFS pointer; fetch the real file with `git lfs pull`");
    }
    if (start_ < 0 || start_ > file.size()) {
      throw Error(ErrorCode::out_of_range, option("offset") + " " + std::to_string(start_) + " lies outside its " +
                                               std::to_string(file.size()) + " bytes");
    }
    const ElementType element = parse_element(options.dtype);
    contents_.arrays = {
        {.name = {}, .element = element, .shape = fit_shape(*options.shape, element, file.size() - start_)}};
    if (start_ > 0) {
      contents_.extras.push_back(std::to_string(start_) + " bytes before " + option("offset"));
    }
  }

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }
  void read_bytes(std::size_t /*array*/, std::int64_t offset, std::span<std::byte> buffer) override {
    file_->read(start_ + offset, buffer);
  }

 private:
  const InputFile* file_;
  std::int64_t start_;
  Contents contents_;
};

class RawWriter final : public OffsetWriter {
 public:
  RawWriter(OutputFile& file, const WriteRequest& request) : OffsetWriter(request), file_(&file) {}

  void write_bytes(std::size_t /*array*/, std::int64_t offset, std::span<const std::byte> bytes) override {
    file_->write(offset, bytes);
  }
  void finish() override {}

 private:
  OutputFile* file_;
};

std::unique_ptr<Reader> open(const InputFile& file, const ReadOptions& options) {
  return naming_errors(file.path(), [&] { return std::make_unique<RawReader>(file, options); });
}

/// Nothing in the file could say otherwise, so it is always little-endian.
ElementType stored_element(const ArrayInfo& array) {
  ElementType element = array.element;
  if (element.big_endian) {
    element.big_endian = false;
    std::ranges::replace(element.numpy_descr, '>', '<');
  }
  return element;
}

std::vector<std::string> check(const WriteRequest& request) {
  const ArrayInfo& array = request.arrays.front().output;
  return {
      "a raw file does not say what it holds: " + std::string(array.element.name == "record" ? "" : "little-endian ") +
      printable(array.element.name) + " of shape " + shape_text(array.shape) + ", row-major"};
}

std::unique_ptr<Writer> create(OutputFile& file, const WriteRequest& request) {
  return std::make_unique<RawWriter>(file, request);
}

}  // namespace

const FileFormat format{.name = "raw",
                        .extensions = ".raw .bin",
                        .open = open,
                        .stored_element = stored_element,
                        .check = check,
                        .create = create,
                        .takes_type = true,
                        .takes_shape = true};

}  // namespace restride::files::raw
