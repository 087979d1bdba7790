#pragma once

#include <array>
#include <string>
#include <vector>

#include "files/formats/hdf5/library.hpp"

namespace restride::files::hdf5 {

/// One step of a dataset's pipeline.
struct Filter {
  H5Z_filter_t id;
  std::string name;  ///< Such as `filter 32004 (LZ4)`.
  bool readable;
  /// Whether elements that pass through it again, in other chunks, are known to come back exactly.
  bool repeatable;
};

/// A filter's first parameters. None of those that are looked at has more.
struct Step {
  Step(hid_t creation, unsigned position)
      : id(check(H5Pget_filter2(creation, position, &flags, &count, values.data(), 0, nullptr, nullptr))) {}

  std::array<unsigned, 16> values{};
  std::size_t count = values.size();
  unsigned flags = 0;
  H5Z_filter_t id;
};

[[nodiscard]] unsigned filter_count(hid_t creation);
[[nodiscard]] std::vector<Filter> filters_of(hid_t creation);

/// `filter 32004 (LZ4), which ...`, with the way out, for the first filter that cannot be read. Otherwise empty.
[[nodiscard]] std::string unreadable_filter(hid_t creation);

/// Gives HDF5 the LZF filter of h5py, and returns whether this build has it.
bool register_lzf() noexcept;

}  // namespace restride::files::hdf5
