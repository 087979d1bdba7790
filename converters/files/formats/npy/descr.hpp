#pragma once

#include <cstdint>
#include <vector>

#include "files/formats/npy/literal.hpp"
#include "files/model/array_info.hpp"

namespace restride::files::npy {

/// Reads a header's `descr`. The result's `numpy_descr` is normalised, with every byte order spelled out.
/// Throws `unsupported` for Python objects and unknown types, and `bad_file` if it is malformed.
[[nodiscard]] ElementType parse_descr(const Literal& descr);

/// Throws `bad_file` unless `shape` is a tuple of integers from 0 up.
[[nodiscard]] std::vector<std::int64_t> parse_shape(const Literal& shape);

}  // namespace restride::files::npy
