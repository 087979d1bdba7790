#pragma once

#include <cstdint>
#include <vector>

#include "files/model/reader.hpp"

namespace restride::files::preview {

/// The indices 0, `step`, 2 * `step`, ... of one axis.
struct Comb {
  std::int64_t count = 1;
  std::int64_t step = 1;
};

/// Whether `read_samples` can take these elements as numbers.
[[nodiscard]] bool is_numeric(const ElementType& element);

/// The elements that `combs`, one for each stored axis, pick from an array, last axis fastest. A complex number gives
/// its magnitude. It passes through the array once, in memory order, with a buffer of a few megabytes.
[[nodiscard]] std::vector<double> read_samples(Reader& reader, std::size_t array, const std::vector<Comb>& combs);

}  // namespace restride::files::preview
