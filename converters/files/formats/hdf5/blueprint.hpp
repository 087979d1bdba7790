#pragma once

#include "files/formats/hdf5/library.hpp"
#include "files/model/writer.hpp"

namespace restride::files::hdf5 {

/// All that it takes to create a dataset.
struct Blueprint {
  Id type;
  Id space;
  Id creation;
  /// Whether chunks that hold only the fill value should stay unallocated.
  bool sparse = false;
  /// Whether its fill value is what the old one becomes as an element.
  bool keeps_fill = true;
  /// What the old dataset has and this one lacks.
  std::vector<std::string> warnings{};
};

/// A property list that records no times, so that equal inputs give equal files.
[[nodiscard]] Id timeless(hid_t list_class);

/// For an array from another format.
[[nodiscard]] Blueprint new_blueprint(const ArrayInfo& array, bool is_netcdf);

/// Like `dataset`, with its chunk shape and largest shape rearranged as `plan` rearranges the elements.
[[nodiscard]] Blueprint rearranged_blueprint(hid_t dataset, const ArrayPlan& plan, std::int64_t memory);

/// The output's axis that is `axis` of the input, or -1.
[[nodiscard]] int new_axis(const ArrayPlan& plan, std::int64_t axis);

/// Whether the dataset's own HDF5 type still serves. It may have too few bits for values that are normalised.
[[nodiscard]] bool keeps_type(const ArrayPlan& plan);

}  // namespace restride::files::hdf5
