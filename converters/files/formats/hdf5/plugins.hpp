#pragma once

#include <vector>

#include "files/formats/hdf5/library.hpp"

namespace restride::files::hdf5 {

inline constexpr H5Z_filter_t blosc_filter = 32001;
inline constexpr H5Z_filter_t bitshuffle_filter = 32008;
inline constexpr H5Z_filter_t blosc2_filter = 32026;

/// Takes off what filters added to their parameters when a dataset was made, so that `creation` can make another.
void reset_parameters(hid_t creation);

/// Hold one while a dataset is made with `creation`.
///
/// The plug-ins of those three filters complete their parameters by calling back into HDF5. They cannot find ours in a
/// Python module or in a wheel, and may find h5py's. So we complete the parameters, and they only filter.
class OwnParameters {
 public:
  explicit OwnParameters(hid_t creation);
  OwnParameters(const OwnParameters&) = delete;
  OwnParameters& operator=(const OwnParameters&) = delete;
  ~OwnParameters();

 private:
  std::vector<const H5Z_class2_t*> replaced_;
};

}  // namespace restride::files::hdf5
