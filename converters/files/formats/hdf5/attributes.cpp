#include "files/formats/hdf5/attributes.hpp"

#include <algorithm>
#include <cstring>

#include "files/formats/hdf5/element_types.hpp"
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
  return read_strings(type, space, [&](void* buffer) { check(H5Aread(attribute, type, buffer)); });
}

}  // namespace

std::vector<std::string> read_strings(hid_t type, hid_t space, const std::function<void(void*)>& read) {
  Values values(type, space);
  if (!values.bytes().empty()) {
    read(values.bytes().data());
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
  if (kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM) {
    const ElementType element = element_from(type).element;
    result.dtype = number_type(element) ? element.name : "";
  }
  if (kind == H5T_STRING && H5Sget_simple_extent_type(space) == H5S_NULL) {
    return text_attribute(name, "");  // netCDF's empty text.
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

Id string_type() {
  Id type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

void write_values(hid_t object, const std::string& name, hid_t type, hid_t space, const void* values) {
  const Id attribute(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(space) > 0) {
    check(H5Awrite(attribute, type, values));
  }
}

void write_text(hid_t object, const std::string& name, const std::string& text) {
  write_attribute(object, text_attribute(name, text), false);
}

void write_characters(hid_t object, const std::string& name, const std::string& text) {
  const Id type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, std::max<std::size_t>(text.size(), 1)));
  write_values(object, name, type, text.empty() ? Id(H5Screate(H5S_NULL)) : simple_space({}), text.data());
}

void write_attribute(hid_t object, const Attribute& attribute, bool is_netcdf) {
  const auto space = [&](std::size_t count) {
    return count == 0 && is_netcdf
               ? Id(H5Screate(H5S_NULL))
               : simple_space(attribute.is_scalar && count == 1 && !is_netcdf ? Dims() : Dims{count});
  };
  if (const auto* texts = std::get_if<std::vector<std::string>>(&attribute.values)) {
    if (is_netcdf && attribute.is_scalar && texts->size() == 1) {
      write_characters(object, attribute.name, texts->front());
      return;
    }
    std::vector<const char*> pointers;
    std::ranges::transform(*texts, std::back_inserter(pointers), &std::string::c_str);
    write_values(object, attribute.name, string_type(), space(pointers.size()),
                 static_cast<const void*>(pointers.data()));
    return;
  }
  std::string type = attribute.dtype;
  if (type.empty() || type.ends_with("float16") || (is_netcdf && type == "bool")) {
    type = std::holds_alternative<std::vector<double>>(attribute.values) ? "float64"
           : type == "bool"                                              ? "int8"
                                                                         : "int64";
  }
  const std::vector<std::byte> bytes = elements_of(attribute, DType(type));
  write_values(object, attribute.name, type_from(element_of(DType(type))), space(bytes.size() / DType(type).size()),
               bytes.data());
}

bool is_structural(std::string_view name) {
  return name == "CLASS" || name == "NAME" || name == "REFERENCE_LIST" || name == "DIMENSION_LIST" ||
         name == "DIMENSION_LABELS" || name == "_NCProperties" || name == "_nc3_strict" || name.starts_with("_Netcdf4");
}

bool is_ordinary(const Attribute& attribute) {
  return attribute.values.index() != 0 && !attribute.name.empty() && attribute.name.find('\0') == std::string::npos &&
         !is_structural(attribute.name);
}

}  // namespace restride::files::hdf5
