#pragma once

#include "restride/dtype.hpp"

namespace restride::files {

/// The letter for `dtype` in NumPy's type strings, or V if NumPy itself has no such type. It is inline so that the
/// Python package can use it without the file libraries.
[[nodiscard]] inline char numpy_kind(DType dtype) noexcept {
  switch (dtype.kind()) {
    case TypeKind::boolean:
      return 'b';
    case TypeKind::signed_integer:
      return 'i';
    case TypeKind::unsigned_integer:
      return 'u';
    case TypeKind::floating:
      return 'f';
    case TypeKind::complex:
      return dtype.size() >= 8 ? 'c' : 'V';
    default:
      return 'V';
  }
}

}  // namespace restride::files
