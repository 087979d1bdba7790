#include "files/formats/npy/npy_format.hpp"

#include "files/formats/npy/header.hpp"
#include "files/formats/npy/void_types.hpp"
#include "files/io/messages.hpp"
#include "files/model/offset_io.hpp"

namespace restride::files::npy {
namespace {

class NpyReader final : public OffsetReader {
 public:
  NpyReader(const InputFile& file, const ReadOptions& options) : file_(&file) {
    const Header header = read_header({file.size(), [&](auto offset, auto count) { return file.peek(offset, count); }});
    const ArrayInfo& array = header.array;
    data_offset_ = header.data_offset;
    const std::int64_t bytes = array.bytes();
    const std::int64_t present = file.size() - data_offset_;
    contents_.format_version = std::to_string(header.version) + ".0";
    contents_.arrays = {array};
    if (present > bytes) {
      const bool appended = file.peek(data_offset_ + bytes, std::ssize(magic)) == magic;
      contents_.extras.push_back(std::to_string(present - bytes) + " trailing bytes" +
                                 (appended ? " (another array, appended to the first)" : ""));
    }
    if (array.element.name == "float8_e5m2" && array.element.numpy_descr == "'|V1'") {
      contents_.notes.emplace_back(
          "NumPy cannot load the type '<f1', so restride writes it as '|V1'; use .view(ml_dtypes.float8_e5m2)");
    }
    name_void_types(contents_.arrays, options.dtype);
  }

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }

  void read_bytes(std::size_t /*array*/, std::int64_t offset, std::span<std::byte> buffer) override {
    file_->read(data_offset_ + offset, buffer);
  }

 private:
  const InputFile* file_;
  std::int64_t data_offset_ = 0;
  Contents contents_;
};

class NpyWriter final : public OffsetWriter {
 public:
  NpyWriter(OutputFile& file, const WriteRequest& request)
      : OffsetWriter(request), file_(&file), header_(header_bytes(request.arrays.front().output)) {}

  void write_bytes(std::size_t /*array*/, std::int64_t offset, std::span<const std::byte> bytes) override {
    file_->write(std::ssize(header_) + offset, bytes);
  }

  // The header comes last, so that the temporary file of a killed run does not load.
  void finish() override { file_->write(0, std::as_bytes(std::span(header_))); }

 private:
  OutputFile* file_;
  std::string header_;
};

bool recognises(const InputFile& file) { return file.peek(0, std::ssize(magic)) == magic; }

std::unique_ptr<Reader> open(const InputFile& file, const ReadOptions& options) {
  return naming_errors(file.path(), [&] {
    if (!recognises(file)) {
      throw Error(ErrorCode::bad_file, "it does not start as a .npy file does; leave out " + option("input_format"));
    }
    return std::make_unique<NpyReader>(file, options);
  });
}

std::unique_ptr<Writer> create(OutputFile& file, const WriteRequest& request) {
  return std::make_unique<NpyWriter>(file, request);
}

}  // namespace

const FileFormat format{.name = "npy",
                        .extensions = ".npy",
                        .recognises = recognises,
                        .open = open,
                        .check = void_type_warnings,
                        .create = create,
                        .takes_type = true,  // NumPy saves bfloat16 and the 8-bit floats as void.
                        .holds_column_major = true};

}  // namespace restride::files::npy
