#include "files/formats/opened.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

namespace restride::files {
namespace {

Input open_file(std::unique_ptr<InputFile> file, const FileFormat& format, const ReadOptions& options) {
  auto reader = format.open(*file, options);
  return {std::move(file), &format, std::move(reader)};
}

Input open_folder(const std::string& path, const FileFormat& format, const ReadOptions& options) {
  auto folder = std::make_unique<InputFolder>(path);
  auto reader = format.folder->open(*folder, options);
  return {std::move(folder), &format, std::move(reader)};
}

/// Replacing a folder removes all that it holds, so it must be a store, and must not hold the input.
void check_output_folder(const FileFormat& format, const WriteRequest& request, Existing existing) {
  const std::string& path = request.path;
  check_name(path, existing);
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    return;
  }
  if (folder_format(path, std::array{&format}) == nullptr) {
    throw Error(ErrorCode::io, "cannot replace " + path + ": it is no " + std::string(format.name) +
                                   " store; remove it yourself, or choose another name");
  }
  const Store* source = request.source_file;
  if (source != nullptr && InputFolder(path).is_same_file(source->path()) && !source->is_same_file(path)) {
    throw Error(ErrorCode::io, "cannot replace " + path + ": it holds the input; choose another name");
  }
}

}  // namespace

Input open_input(const std::string& path, const ReadOptions& options, Formats formats) {
  check_path(path);
  if (const FileFormat* format = folder_format(path, formats)) {
    return open_folder(path, *format, options);
  }
  auto file = std::make_unique<InputFile>(path);
  const FileFormat& format = input_format(*file, options);
  return open_file(std::move(file), format, options);
}

std::vector<std::string> sibling_paths(const FileFormat& format, const WriteRequest& request) {
  auto paths = format.sibling_names == nullptr ? std::vector<std::string>() : format.sibling_names(request);
  for (std::string& path : paths) {
    path = sibling_path(request.path, path);
  }
  return paths;
}

void check_output(const FileFormat& format, const WriteRequest& request, Existing existing) {
  if (format.folder != nullptr) {
    check_output_folder(format, request, existing);
    return;
  }
  check_output_path(request.path, existing);
  for (const std::string& path : sibling_paths(format, request)) {
    if (request.source_file != nullptr && request.source_file->is_same_file(path)) {
      throw Error(ErrorCode::io, "cannot write " + path + ": it is a part of the input; write to another folder");
    }
    check_output_path(path, existing);
  }
}

Output::Output(const FileFormat& format, const WriteRequest& request, Existing existing)
    : format_(&format), request_(&request) {
  writer_ = format.folder != nullptr ? format.folder->create(folder_.emplace(request.path, existing), request)
                                     : format.create(file_.emplace(request.path, existing), request);
}

std::unique_ptr<WriteBack> Output::write_back() const {
  return file_ ? std::make_unique<WriteBack>(file_->descriptor()) : nullptr;
}

Input Output::reopen() const {
  ReadOptions options{.memory = request_->memory, .threads = request_->threads, .watches = false};
  if (folder_) {
    return open_folder(folder_->temporary_path(), *format_, options);
  }
  if (format_->takes_shape) {
    const ArrayInfo& array = request_->arrays.front().output;
    options.dtype = DType::opaque(std::max<std::int64_t>(array.element.size, 1)).to_string();
    options.shape = array.shape;
  }
  std::map<std::string, std::string> siblings;
  for (const OutputFile& sibling : file_->siblings()) {
    siblings[name_of(sibling.path())] = sibling.temporary_path();
  }
  return open_file(std::make_unique<InputFile>(file_->temporary_path(), siblings), *format_, options);
}

void Output::publish() {
  if (folder_) {
    folder_->publish();
  } else {
    file_->publish();
  }
}

}  // namespace restride::files
