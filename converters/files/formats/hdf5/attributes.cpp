#include "files/formats/hdf5/attributes.hpp"

#include <algorithm>
#include <cstring>

#include "files/formats/hdf5/values.hpp"
#include "files/model/reader.hpp"

namespace restride::files::hdf5 {
namespace {

using Entries = std::vector<std::pair<H5O_msg_crt_idx_t, std::string>>;

herr_t collect(hid_t /*object*/, const char* name, const H5A_info_t* info, void* entries) noexcept {
  try {
    static_cast<Entries*>(entries)->emplace_back(info->corder_valid ? info->corder : 0, name);
    return 0;
  } catch (...) {
    return -1;
  }
}

template <class Number>
std::vector<Number> read_numbers(hid_t attribute, hid_t type, std::size_t count) {
  std::vector<Number> numbers(count);
  if (count > 0) {
    check(H5Aread(attribute, type, numbers.data()));
  }
  return numbers;
}

std::vector<std::string> read_texts(hid_t attribute, hid_t type, hid_t space) {
  Values values(type, space);
  if (!values.bytes().empty()) {
    check(H5Aread(attribute, type, values.bytes().data()));
  }
  const bool varies = check(H5Tis_variable_str(type)) > 0;
  const std::size_t size = H5Tget_size(type);
  std::vector<std::string> texts;
  for (std::size_t at = 0; at < values.bytes().size(); at += size) {
    const char* text = reinterpret_cast<const char*>(&values.bytes()[at]);
    if (varies) {
      std::memcpy(static_cast<void*>(&text), &values.bytes()[at], sizeof text);
    }
    texts.emplace_back(text == nullptr ? std::string_view()
                                       : std::string_view(text, varies ? std::strlen(text) : ::strnlen(text, size)));
  }
  return texts;
}

}  // namespace

std::vector<std::string> attribute_names(hid_t object) {
  Entries entries;
  check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &entries));
  std::ranges::sort(entries);
  std::vector<std::string> names;
  for (auto& entry : entries) {
    names.push_back(std::move(entry.second));
  }
  return names;
}

bool has_attribute(hid_t object, const char* name) { return check(H5Aexists(object, name)) > 0; }

Attribute read_attribute(hid_t object, const std::string& name) {
  const Id attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  const Id type(H5Aget_type(attribute));
  const Id space(H5Aget_space(attribute));
  const auto count = static_cast<std::size_t>(check(H5Sget_simple_extent_npoints(space)));
  Attribute result{.name = name, .is_scalar = H5Sget_simple_extent_type(space) == H5S_SCALAR};
  const H5T_class_t kind = H5Tget_class(type);
  if (count > max_attribute_bytes / std::max<std::size_t>(H5Tget_size(type), 1)) {
    return result;
  }
  if (kind == H5T_STRING) {
    std::vector<std::string> texts = read_texts(attribute, type, space);
    if (std::ranges::all_of(texts, [&](const std::string& text) { return text.size() <= max_attribute_bytes; })) {
      result.values = std::move(texts);
    }
  } else if (kind == H5T_FLOAT) {
    result.values = read_numbers<double>(attribute, H5T_NATIVE_DOUBLE, count);
  } else if (kind == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_NONE && H5Tget_size(type) >= 8) {
    result.values = read_numbers<std::uint64_t>(attribute, H5T_NATIVE_UINT64, count);
  } else if (kind == H5T_INTEGER || kind == H5T_ENUM) {
    result.values = read_numbers<std::int64_t>(attribute, H5T_NATIVE_INT64, count);
  }
  return result;
}

std::optional<std::string> read_text(hid_t object, const char* name) {
  if (!has_attribute(object, name)) {
    return std::nullopt;
  }
  const Id attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Id type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))) != 1) {
    return std::nullopt;
  }
  return read_texts(attribute, type, Id(H5Aget_space(attribute))).front();
}

void write_text(hid_t object, const std::string& name, const std::string& text) {
  const Id type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  const Id attribute(H5Acreate2(object, name.c_str(), type, simple_space({}), H5P_DEFAULT, H5P_DEFAULT));
  const char* characters = text.c_str();
  check(H5Awrite(attribute, type, static_cast<const void*>(&characters)));
}

void write_characters(hid_t object, const std::string& name, const std::string& text) {
  const Id type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, text.size()));
  check(H5Awrite(Id(H5Acreate2(object, name.c_str(), type, simple_space({}), H5P_DEFAULT, H5P_DEFAULT)), type,
                 text.data()));
}

void write_list(hid_t object, const std::string& name, hid_t type, std::span<const std::byte> values) {
  const Id space = simple_space({values.size() / H5Tget_size(type)});
  check(H5Awrite(Id(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT)), type, values.data()));
}

}  // namespace restride::files::hdf5
