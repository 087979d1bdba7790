#pragma once

#include "files/formats/hdf5/library.hpp"

// Element types, mapped as h5py maps them.
namespace restride::files::hdf5 {

/// Names, on a dataset of opaque elements, a number type that HDF5 and NumPy lack. Keras does the same.
inline constexpr const char* dtype_attribute = "dtype";

struct MappedType {
  ElementType element;
  /// False if `element` does not say all that the HDF5 type does, such as the names in an enumeration.
  bool exact = true;
};

[[nodiscard]] MappedType element_from(hid_t type);

/// Null unless `type` is an array. Arrays of arrays give all their axes.
[[nodiscard]] std::shared_ptr<const Subarray> subarray_from(hid_t type);

/// Throws `unsupported` if HDF5 has no such type.
[[nodiscard]] Id type_from(const ElementType& element);

/// The type in which elements are read and written: the file's own, except that integers lose their padding bits
/// and strings their padding spaces.
[[nodiscard]] Id memory_type(hid_t type);

/// Whether any part of the type is a string or sequence of variable length.
[[nodiscard]] bool has_variable_length(hid_t type);
[[nodiscard]] bool has_references(hid_t type);

/// Whether only `dtype_attribute` can tell this type from opaque bytes.
[[nodiscard]] bool needs_dtype_attribute(std::string_view name, std::int64_t size);

}  // namespace restride::files::hdf5
