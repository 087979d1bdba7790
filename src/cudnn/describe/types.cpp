#include "cudnn/describe/types.hpp"

#include <array>
#include <utility>

#include "layout/message.hpp"

namespace restride::cudnn {

cudnnDataType_t data_type(DType dtype) {
  static const std::array<std::pair<DType, cudnnDataType_t>, 11> types{{
      {float16, CUDNN_DATA_HALF},
      {bfloat16, CUDNN_DATA_BFLOAT16},
      {float32, CUDNN_DATA_FLOAT},
      {float64, CUDNN_DATA_DOUBLE},
      {int8, CUDNN_DATA_INT8},
      {int32, CUDNN_DATA_INT32},
      {DType("uint8"), CUDNN_DATA_UINT8},
      {DType("int64"), CUDNN_DATA_INT64},
      {DType("bool"), CUDNN_DATA_BOOLEAN},
      {DType("float8_e4m3fn"), CUDNN_DATA_FP8_E4M3},
      {DType("float8_e5m2"), CUDNN_DATA_FP8_E5M2},
  }};
  for (const auto& [ours, theirs] : types) {
    if (ours == dtype) {
      return theirs;
    }
  }
  fail(ErrorCode::unsupported, "cuDNN has no type ", dtype);
}

}  // namespace restride::cudnn
