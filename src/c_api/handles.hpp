#pragma once

#include <string>
#include <utility>
#include <vector>

#include "c_api/status.hpp"
#include "restride/explain.hpp"
#include "restride/tensor.hpp"

// The handles hold the strings that their accessors lend, so that no accessor can fail.
// NOLINTBEGIN(readability-identifier-naming): the C header names them.

struct restride_tensor {
  explicit restride_tensor(restride::Tensor value) : tensor(std::move(value)) {}

  restride::Tensor tensor;
  const std::int64_t* strides = tensor.layout().strides().data();  // Refuses a blocked tensor.
  std::string axes = tensor.layout().axes().to_string();
  std::string dtype = tensor.dtype().to_string();
  std::string device = tensor.device().to_string();
};

struct restride_explanation {
  /// `order` is given apart, because a layout with axes of extent 1 is dense in several.
  restride_explanation(const restride::Explanation& explanation, const restride::Order& order)
      : restride_explanation(explanation.copies(), explanation.to_string(), explanation.result, order) {}
  restride_explanation(bool copies, std::string text, const restride::Layout& result, const restride::Order& order)
      : copies(copies),
        text(std::move(text)),
        axes(result.axes().to_string()),
        order(order.to_string()),
        extents(result.extents().begin(), result.extents().end()) {}

  bool copies;
  std::string text;
  std::string axes;
  std::string order;
  std::vector<std::int64_t> extents;
};

// NOLINTEND(readability-identifier-naming)

namespace restride::c_api {

inline const Tensor& tensor_of(const restride_tensor* handle, const char* name = "tensor") {
  return required(handle, name)->tensor;
}

}  // namespace restride::c_api
