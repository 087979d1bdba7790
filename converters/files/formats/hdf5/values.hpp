#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "files/formats/hdf5/library.hpp"

namespace restride::files::hdf5 {

/// A buffer for HDF5 to read elements of any type into. It frees their variable-length parts.
class Values {
 public:
  /// `type` and `space` must outlive it.
  Values(hid_t type, hid_t space);
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;
  ~Values();

  [[nodiscard]] std::span<std::byte> bytes() noexcept { return bytes_; }

 private:
  hid_t type_;
  hid_t space_;
  std::vector<std::byte> bytes_;
};

/// Visits every reference in `values`, however deeply it is nested. Throws for the kind that HDF5 1.12 added.
void for_each_reference(hid_t type, std::span<std::byte> values,
                        const std::function<void(H5R_type_t, std::span<std::byte>)>& visit);

}  // namespace restride::files::hdf5
