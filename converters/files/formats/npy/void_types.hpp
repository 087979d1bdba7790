#pragma once

#include <span>
#include <string>
#include <vector>

#include "files/model/writer.hpp"

// NumPy has no bfloat16 and no 8-bit floats. It saves them as void, and the type is lost.
namespace restride::files::npy {

/// Gives the type `dtype`, unless that is empty, to every void array of its size. Throws `mismatch` if there is none.
void name_void_types(std::span<ArrayInfo> arrays, const std::string& dtype);

/// A warning for each type that will be stored as void.
[[nodiscard]] std::vector<std::string> void_type_warnings(const WriteRequest& request);

}  // namespace restride::files::npy
