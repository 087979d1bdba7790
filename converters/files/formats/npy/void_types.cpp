#include "files/formats/npy/void_types.hpp"

#include <set>

#include "restride/error.hpp"

namespace restride::files::npy {

void name_void_types(std::span<ArrayInfo> arrays, const std::string& dtype) {
  if (dtype.empty()) {
    return;
  }
  const ElementType element = element_of(DType(dtype));
  const std::string void_name = DType::opaque(element.size).to_string();
  bool fits = false;
  for (ArrayInfo& array : arrays) {
    if (array.element.name == void_name) {
      array.element = element;
    }
    fits = fits || array.element.name == element.name;
  }
  if (!fits) {
    throw Error(ErrorCode::mismatch, option("input_dtype") + " " + dtype + " names the type of void elements of " +
                                         std::to_string(element.size) +
                                         " bytes, and it has none; its header states the type, so leave the flag out");
  }
}

std::vector<std::string> void_type_warnings(const WriteRequest& request) {
  std::set<std::string> warnings;
  for (const ArrayPlan& array : request.arrays) {
    const ElementType& element = array.output.element;
    const bool is_number = element.name.find("float") != std::string::npos || element.name == "complex32";
    if (element.numpy_descr.starts_with("'|V") && is_number) {
      warnings.insert("NumPy has no " + element.name + ", so it is stored as " + element.numpy_descr +
                      "; read it with .view(ml_dtypes." + element.name + ") or " + option("input_dtype", element.name));
    }
  }
  return {warnings.begin(), warnings.end()};
}

}  // namespace restride::files::npy
