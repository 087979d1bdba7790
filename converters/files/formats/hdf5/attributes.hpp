#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "files/formats/hdf5/library.hpp"
#include "files/model/attributes.hpp"

namespace restride::files::hdf5 {

/// In creation order if that is tracked, and otherwise by name.
[[nodiscard]] std::vector<std::string> attribute_names(hid_t object);

[[nodiscard]] bool has_attribute(hid_t object, const char* name);

[[nodiscard]] Attribute read_attribute(hid_t object, const std::string& name);

/// Empty unless the attribute exists and is one string, of fixed or variable length.
[[nodiscard]] std::optional<std::string> read_text(hid_t object, const char* name);

/// Creates a scalar attribute that h5py reads as a `str`.
void write_text(hid_t object, const std::string& name, const std::string& text);

/// Creates a scalar attribute of fixed length, which every netCDF reader takes for text.
void write_characters(hid_t object, const std::string& name, const std::string& text);

void write_values(hid_t object, const std::string& name, hid_t type, hid_t space, const void* values);

/// One that has values, in the form that netCDF gives it, or else as h5py does.
void write_attribute(hid_t object, const Attribute& attribute, bool is_netcdf);

/// Whether it has values, and is none of those that make up dimension scales and netCDF's dimensions.
[[nodiscard]] bool is_ordinary(const Attribute& attribute);
[[nodiscard]] bool is_structural(std::string_view name);

/// UTF-8, of any length.
[[nodiscard]] Id string_type();
/// `read` fills a buffer with the elements of `space`, in the string type `type`.
[[nodiscard]] std::vector<std::string> read_strings(hid_t type, hid_t space, const std::function<void(void*)>& read);

}  // namespace restride::files::hdf5
