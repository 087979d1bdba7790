#pragma once

#include <initializer_list>

#include "cudnn/runtime/library.hpp"
#include "restride/dtype.hpp"

namespace restride::cudnn {

inline const DType float16{TypeKind::floating, 2};
inline const DType bfloat16{TypeKind::bfloat, 2};
inline const DType float32{TypeKind::floating, 4};
inline const DType float64{TypeKind::floating, 8};
inline const DType int8{TypeKind::signed_integer, 1};
inline const DType int32{TypeKind::signed_integer, 4};

/// Throws `unsupported` for a type that cuDNN lacks.
cudnnDataType_t data_type(DType dtype);

/// The type of cuDNN's scaling factors, and of most of its arithmetic, for data of type `dtype`.
inline DType scalar_type(DType dtype) { return dtype == float64 ? float64 : float32; }

/// An alpha or beta, in the type that cuDNN reads for data of type `dtype`.
class Scalar {
 public:
  Scalar(double value, DType dtype) : double_(value), float_(static_cast<float>(value)), wide_(dtype == float64) {}

  [[nodiscard]] const void* get() const noexcept { return wide_ ? static_cast<const void*>(&double_) : &float_; }

 private:
  double double_;
  float float_;
  bool wide_;
};

inline cudnnNanPropagation_t nan_policy(bool propagate) {
  return propagate ? CUDNN_PROPAGATE_NAN : CUDNN_NOT_PROPAGATE_NAN;
}

}  // namespace restride::cudnn
