// The input is a whole file of MATLAB, netCDF-3, NIfTI, TIFF or ONNX, or of PyTorch's older format from its fourth
// pickle on. For Zarr it is four lines: the metadata of an array, the attributes of its group, those of the array, and
// then the bytes of its first chunk.
#include <filesystem>

#include "files/formats/matlab/matlab_format.hpp"
#include "files/formats/netcdf3/netcdf3_format.hpp"
#include "files/formats/nifti/nifti_format.hpp"
#include "files/formats/onnx/onnx_format.hpp"
#include "files/formats/pytorch/pytorch_format.hpp"
#include "files/formats/tiff/tiff_format.hpp"
#include "files/formats/zarr/zarr_format.hpp"
#include "fuzz/file_checks.hpp"
#include "fuzz/targets.hpp"

namespace restride::fuzz {
namespace {

const files::ReadOptions small{.memory = 1 << 20, .threads = 1, .largest_chunk = 1 << 20, .watches = false};

/// An array may be far larger than its file, so only its corners are read.
void read_corners(files::Reader& reader) {
  for (std::size_t i = 0; i < reader.contents().arrays.size(); ++i) {
    const files::ArrayInfo& array = reader.contents().arrays[i];
    require(std::ranges::all_of(array.shape, [](std::int64_t extent) { return extent >= 0; }), "no extent is negative");
    require(array.dimensions.empty() || array.dimensions.size() == array.shape.size(), "each axis has one name");
    static_cast<void>(unless_refused([&] { return reader.attributes(i); }, check_refusal));
    if (!array.immovable.empty()) {
      static_cast<void>(
          unless_refused([&] { return files::product(array.shape) < 4096 && reader.texts(i); }, check_refusal));
    } else if (array.bytes() > 0 && array.element.size < 4096) {
      const auto read = [&] {
        files::Box box = files::Box::whole(array.stored_shape());
        std::int64_t room = 512;
        for (std::size_t axis = box.count.size(); axis-- > 0; room /= box.count[axis]) {
          box.count[axis] = std::min(box.count[axis], room);
        }
        std::vector<std::byte> bytes(static_cast<std::size_t>(box.elements() * array.element.size));
        reader.read(i, box, bytes);
        std::ranges::transform(array.stored_shape(), box.count, box.start.begin(), std::minus());
        reader.read(i, box, bytes);
        return reader.written(i);
      };
      static_cast<void>(unless_refused(read, check_refusal));
    }
  }
}

void check_file(const files::FileFormat& format, std::string_view input) {
  const files::InputFile file(put_file("input", input));
  const auto open = [&] { return format.open == nullptr ? nullptr : format.open(file, small); };
  if (const auto reader = unless_refused(open, check_refusal).value_or(nullptr)) {
    read_corners(*reader);
  }
}

}  // namespace

void matlab_target(std::string_view input) { check_file(files::matlab::format, input); }
void netcdf3_target(std::string_view input) { check_file(files::netcdf3::format, input); }
void nifti_target(std::string_view input) { check_file(files::nifti::format, input); }
void onnx_target(std::string_view input) { check_file(files::onnx::format, input); }
void pickle_target(std::string_view input) {
  check_file(files::pytorch::format,
             "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.N.N." + std::string(input));
}
void tiff_target(std::string_view input) { check_file(files::tiff::format, input); }

void zarr_target(std::string_view input) {
  const std::string metadata(take_line(input));
  const std::string group(take_line(input));
  const std::string attributes(take_line(input));
  const bool is_new = metadata.find("node_type") != std::string::npos;
  const std::string root = is_new ? "3" : "2";
  const std::string folder = files::directory_of(put_file("input", "")) + root;
  std::filesystem::create_directories(folder + "/0/c/0");
  if (is_new) {
    put_file("3/zarr.json", R"({"node_type": "group", "attributes": )" + group + "}");
    put_file("3/0/zarr.json", metadata);
  } else {
    put_file("2/.zgroup", "{}");
    put_file("2/.zattrs", group);
    put_file("2/0/.zarray", metadata);
    put_file("2/0/.zattrs", attributes);
  }
  put_file(root + (is_new ? "/0/c/0/0" : "/0/0.0"), input);
  files::InputFolder store(folder);
  const auto open = [&] { return files::zarr::format.folder->open(store, small); };
  if (const auto reader = unless_refused(open, check_refusal).value_or(nullptr)) {
    read_corners(*reader);
  }
}

}  // namespace restride::fuzz
