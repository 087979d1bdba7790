#include "files/formats/list.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>

#include "files/formats/cifar/cifar_format.hpp"
#include "files/formats/foreign_formats.hpp"
#include "files/formats/hdf5/hdf5_format.hpp"
#include "files/formats/idx/idx_format.hpp"
#include "files/formats/keras/keras_format.hpp"
#include "files/formats/matlab/matlab_format.hpp"
#include "files/formats/netcdf3/netcdf3_format.hpp"
#include "files/formats/nifti/nifti_format.hpp"
#include "files/formats/npy/npy_format.hpp"
#include "files/formats/npz/npz_format.hpp"
#include "files/formats/onnx/onnx_format.hpp"
#include "files/formats/pytorch/pytorch_format.hpp"
#include "files/formats/raw/raw_format.hpp"
#include "files/formats/safetensors/safetensors_format.hpp"
#include "files/formats/tiff/tiff_format.hpp"
#include "files/formats/zarr/zarr_format.hpp"

namespace restride::files {
namespace {

// The first that recognises a file reads it.
constexpr std::array listed{
    &npy::format,
    &pytorch::format,
    &keras::format,
    &npz::format,
    &safetensors::format,
    &pytorch::sharded_format,
    &safetensors::sharded_format,
    &idx::format,
    &cifar::format10,
    &cifar::format100,
    &raw::format,
    &hdf5::format,
    &hdf5::netcdf_format,
    &netcdf3::format,
    &zarr::format,
    &tiff::format,
    &nifti::format,
    &matlab::format,
    &onnx::format,
};

std::vector<std::string_view> extensions_of(const FileFormat& format) {
  std::vector<std::string_view> words;
  for (std::string_view rest = format.extensions; !rest.empty();) {
    words.push_back(rest.substr(0, rest.find(' ')));
    rest.remove_prefix(std::min(rest.size(), words.back().size() + 1));
  }
  return words;
}

std::string readable_names() {
  std::string list;
  for (const FileFormat* format : listed) {
    list += (list.empty() ? "" : ", ") + std::string(format->name);
  }
  return list;
}

std::string writable_extensions() {
  std::string list;
  for (const FileFormat* format : listed) {
    for (const std::string_view extension : extensions_of(*format)) {
      list += (list.empty() ? "" : ", ") + std::string(extension);
    }
  }
  return list;
}

void check_built(const FileFormat& format, const std::string& action) {
  if (!format.missing.empty() && format.open == nullptr) {
    throw Error(ErrorCode::unsupported, "cannot " + action + ": this restride was built without the format " +
                                            std::string(format.name) + "; install " + std::string(format.missing) +
                                            ", and build it again");
  }
}

void check_description(const InputFile& file, const FileFormat& format, const ReadOptions& options) {
  if ((!options.dtype.empty() && !format.takes_type) || ((options.shape || options.offset) && !format.takes_shape)) {
    throw Error(ErrorCode::invalid_argument, option("input_dtype") + ", " + option("shape") + " and " +
                                                 option("offset") + " describe a file without a header, and " +
                                                 file.path() + " is " + std::string(format.name) +
                                                 "; leave them out, or add " + option("input_format", "raw"));
  }
}

}  // namespace

Formats all_formats() { return listed; }

std::vector<FormatInfo> formats() {
  std::vector<FormatInfo> all;
  for (const FileFormat* format : listed) {
    const std::vector<std::string_view> extensions = extensions_of(*format);
    all.push_back({.name = std::string(format->name),
                   .extensions = {extensions.begin(), extensions.end()},
                   .has_header = format->recognises != nullptr || format->folder != nullptr,
                   .missing = std::string(format->missing)});
  }
  return all;
}

const FileFormat* folder_format(const std::string& path, Formats among) {
  std::error_code ignored;
  const auto found = std::ranges::find_if(among, [&](const FileFormat* format) {
    return format->folder != nullptr && std::filesystem::is_directory(path, ignored) &&
           format->folder->recognises(InputFolder(path));
  });
  return found == among.end() ? nullptr : *found;
}

const FileFormat& input_format(const InputFile& file, const ReadOptions& options) {
  for (const FileFormat* format : listed) {
    if (options.format.empty() ? format->recognises != nullptr && format->recognises(file)
                               : format->name == options.format && format->folder == nullptr) {
      check_description(file, *format, options);
      check_built(*format, "read " + file.path());
      return *format;
    }
  }
  if (!options.format.empty()) {
    throw Error(ErrorCode::invalid_argument, option("input_format") + ": there is no format '" + options.format +
                                                 "'; choose from " + readable_names());
  }
  const std::string start = "cannot read " + file.path() + ": ";
  if (file.size() == 0) {
    throw Error(ErrorCode::bad_file, start + "it is empty");
  }
  if (const auto foreign = foreign_format(file)) {
    throw Error(ErrorCode::unsupported,
                start + "it is " + std::string(foreign->name) + ", which restride does not read; " + foreign->advice);
  }
  throw Error(ErrorCode::bad_file, start + "its format is not recognised; restride reads " + readable_names() +
                                       "; a file without a header needs " + option("input_format"));
}

const FileFormat* recognised_format(const InputFile& file) {
  const auto* found = std::ranges::find_if(
      listed, [&](const FileFormat* format) { return format->recognises != nullptr && format->recognises(file); });
  return found == listed.end() ? nullptr : *found;
}

std::string_view writable_extension(const std::string& path) {
  std::string lower = path.ends_with(".zarr/") ? without_closing_slash(path) : path;
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  for (const FileFormat* format : listed) {
    for (const std::string_view extension : extensions_of(*format)) {
      if (lower.ends_with(extension)) {
        return extension;
      }
    }
  }
  return {};
}

std::string extensions_for_many() {
  std::string list;
  for (const FileFormat* format : listed) {
    if (format->holds_many && !format->extensions.empty() && format->sibling_names == nullptr) {
      list += (list.empty() ? "" : ", ") + std::string(extensions_of(*format).front());
    }
  }
  return list.replace(list.rfind(','), 1, " or");
}

const FileFormat& output_format(const std::string& path) {
  check_path(path);
  const std::string_view extension = writable_extension(path);
  for (const FileFormat* format : listed) {
    if (std::ranges::count(extensions_of(*format), extension) > 0) {
      check_built(*format, "write " + path);
      return *format;
    }
  }
  throw Error(ErrorCode::unsupported, "cannot write " + path +
                                          ": the extension chooses the format, and restride writes " +
                                          writable_extensions() + " files; change the name");
}

}  // namespace restride::files
