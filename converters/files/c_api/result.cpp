#include "files/c_api/result.hpp"

#include <utility>

using namespace restride::files;

restride_file::restride_file(FileHeader found) : header(std::move(found)) {
  summary = {.format = header.format.c_str(),
             .version = header.version.c_str(),
             .writer = header.writer.c_str(),
             .skipped = 0,
             .array_count = std::ssize(header.arrays),
             .attribute_count = std::ssize(header.attributes),
             .attributes = lend(header.attributes),
             .warning_count = std::ssize(header.warnings),
             .warnings = lend(header.warnings)};
  for (const ArrayHeader& array : header.arrays) {
    arrays.push_back({.name = array.name.c_str(),
                      .dtype = array.dtype.c_str(),
                      .rank = std::ssize(array.shape),
                      .shape = array.shape.data(),
                      .bytes = array.bytes,
                      .big_endian = array.big_endian,
                      .column_major = array.column_major,
                      .layout = array.layout.c_str(),
                      .dimensions = lend(array.dimensions),
                      .immovable = array.immovable.c_str(),
                      .attribute_count = std::ssize(array.attributes),
                      .attributes = lend(array.attributes),
                      .converted = 0,
                      .tensor = nullptr});
  }
}

const char* const* restride_file::lend(const std::vector<std::string>& texts) {
  if (texts.empty()) {
    return nullptr;
  }
  std::vector<const char*>& pointers = texts_.emplace_back();
  for (const std::string& text : texts) {
    pointers.push_back(text.c_str());
  }
  return pointers.data();
}

const restride_attribute* restride_file::lend(const std::vector<Attribute>& attributes) {
  if (attributes.empty()) {
    return nullptr;
  }
  std::vector<restride_attribute>& views = attributes_.emplace_back();
  for (const auto& [name, values, is_scalar, dtype] : attributes) {
    restride_attribute& view = views.emplace_back();
    view.name = name.c_str();
    view.is_scalar = is_scalar;
    const auto numbers = [&]<class Number>(const std::vector<Number>* list) -> const Number* {
      view.count += list == nullptr ? 0 : std::ssize(*list);
      return list == nullptr ? nullptr : list->data();
    };
    view.integers = numbers(std::get_if<std::vector<std::int64_t>>(&values));
    view.unsigned_integers = numbers(std::get_if<std::vector<std::uint64_t>>(&values));
    view.floats = numbers(std::get_if<std::vector<double>>(&values));
    if (const auto* texts = std::get_if<std::vector<std::string>>(&values)) {
      view.count = std::ssize(*texts);
      view.texts = lend(*texts);
    }
  }
  return views.data();
}

const restride_file_summary* restride_file_describe(const restride_file* file) {
  return file == nullptr ? nullptr : &file->summary;
}

const restride_file_array* restride_file_array_at(const restride_file* file, int64_t index) {
  return file == nullptr || index < 0 || index >= std::ssize(file->arrays) ? nullptr : &file->arrays[index];
}

void restride_file_release(restride_file* file) { delete file; }
