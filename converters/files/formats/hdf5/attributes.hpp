#pragma once

#include <optional>
#include <string>
#include <vector>

#include "files/formats/hdf5/library.hpp"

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

/// Creates an attribute that is a list of elements of `type`.
void write_list(hid_t object, const std::string& name, hid_t type, std::span<const std::byte> values);

}  // namespace restride::files::hdf5
