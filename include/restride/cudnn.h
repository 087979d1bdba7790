// The C API of librestride_cudnn: convolution and pooling on the handles of restride.h, whose rules for statuses,
// errors and structs hold here too. The options mean what those of restride/cudnn.hpp do. NULL gives the defaults.
//
// The operands are on one GPU. A call queues its work on the stream and does not wait. The handles may be released at
// once; memory wrapped without `release` must live until the work has run. An invalid call writes nothing.
#ifndef RESTRIDE_CUDNN_H
#define RESTRIDE_CUDNN_H

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C.
#include "restride/restride.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/// No value for the default, one for all spatial axes, or one for each, in the order that `space` gives.
typedef struct restride_per_axis {
  int64_t count;
  int64_t values[3];
} restride_per_axis;

/// What every operation takes.
typedef struct restride_cudnn_options {
  size_t struct_size;  ///< sizeof(restride_cudnn_options).
  const char* format;  ///< The result's format, or "fastest". NULL follows the input.
  /// Write the result here, with any strides, and give a new handle to it. Excludes `format`.
  const restride_tensor* out;
  int64_t copy;         ///< RESTRIDE_COPY_NEVER fails instead of staging an operand.
  int64_t bare_format;  ///< As in restride_options.
  void* stream;         ///< As in restride_options.
  int64_t measure;      ///< Time the candidate layouts and engines, and remember the winner. The first call waits.
  int64_t batch_limit;  ///< The most samples to give cuDNN at once.
  /// The letters of the batch, the channel, and the filter's output and input channels. NULL means "NCOI".
  const char* roles;
  /// The spatial axes. NULL means the input's others: as D, H, W if they have only those letters, else as they stand.
  const char* space;
  const char* filter_space;  ///< The filter's letter for each of those. NULL means the same.
  /// If set, receives an account of the call, or NULL if it fails. Its axes and order are those that cuDNN writes.
  restride_explanation** report;
  int64_t dry_run;  ///< Only fill in `report`, and give a NULL result. It needs no GPU, and takes host tensors.
} restride_cudnn_options;

enum {
  RESTRIDE_ACTIVATION_IDENTITY = 0,
  RESTRIDE_ACTIVATION_RELU = 1,
  RESTRIDE_ACTIVATION_CLIPPED_RELU = 2,
  RESTRIDE_ACTIVATION_SIGMOID = 3,
  RESTRIDE_ACTIVATION_TANH = 4,
  RESTRIDE_ACTIVATION_ELU = 5
};
enum { RESTRIDE_NO_WORKSPACE = -1 };

/// result = activation(alpha * convolution + beta * addend + bias)
typedef struct restride_convolution {
  size_t struct_size;               ///< sizeof(restride_convolution).
  restride_per_axis stride;         ///< 1 by default.
  restride_per_axis padding;        ///< 0 by default.
  restride_per_axis padding_after;  ///< At the far end. `padding` by default.
  restride_per_axis dilation;       ///< 1 by default.
  int64_t groups;                   ///< 0 means 1.
  int64_t flip;                     ///< True convolution, and not cross-correlation.
  const double* alpha;              ///< NULL means 1.
  const double* beta;               ///< NULL means 1.
  const restride_tensor* addend;    ///< It may be `out`.
  const restride_tensor* bias;      ///< One value per channel of the result.
  int64_t activation;               ///< A RESTRIDE_ACTIVATION_ constant.
  const double* coefficient;        ///< The ceiling of a clipped ReLU, 6 by default, or ELU's scale, 1 by default.
  const char* dtype;                ///< For int8 operands: "int8", the default, "int32" or "float32".
  const char* accumulate;           ///< "float16" lets float16 operands be summed in their own type.
  int64_t tf32;
  int64_t deterministic;
  int64_t workspace_limit;  ///< In bytes, or RESTRIDE_NO_WORKSPACE. 0 means 1 GiB.
  int64_t same_padding;     ///< In place of `padding`: as much as gives ceil(extent / stride) positions.
} restride_convolution;

/// x has the axes N (which may be absent), C and one to three of space; the filter has O, I and space.
restride_status restride_cudnn_convolution(const restride_tensor* x, const restride_tensor* filter,
                                           const restride_convolution* convolution,
                                           const restride_cudnn_options* options, restride_tensor** result);
/// The same filter, stored so that the call above need not stage it. It takes no `report` or `dry_run`.
restride_status restride_cudnn_prepare_filter(const restride_tensor* x, const restride_tensor* filter,
                                              const restride_convolution* convolution,
                                              const restride_cudnn_options* options, restride_tensor** result);
/// The gradient of x, or the transposed convolution. `extents` are the spatial ones of x; NULL means the smallest.
restride_status restride_cudnn_convolution_data_gradient(const restride_tensor* dy, const restride_tensor* filter,
                                                         const restride_per_axis* extents,
                                                         const restride_convolution* convolution,
                                                         const restride_cudnn_options* options,
                                                         restride_tensor** result);
/// The gradient of the filter, in the shape and format of `filter`, whose elements are not read.
restride_status restride_cudnn_convolution_filter_gradient(const restride_tensor* x, const restride_tensor* dy,
                                                           const restride_tensor* filter,
                                                           const restride_convolution* convolution,
                                                           const restride_cudnn_options* options,
                                                           restride_tensor** result);

enum {
  RESTRIDE_POOLING_MAX = 0,
  RESTRIDE_POOLING_MAX_DETERMINISTIC = 1,
  RESTRIDE_POOLING_AVERAGE = 2,  ///< Counts the padding, as zeros.
  RESTRIDE_POOLING_AVERAGE_WITHOUT_PADDING = 3
};

/// result = alpha * pooling + beta * out
typedef struct restride_pooling {
  size_t struct_size;         ///< sizeof(restride_pooling).
  restride_per_axis window;   ///< 2 by default.
  restride_per_axis stride;   ///< The window by default.
  restride_per_axis padding;  ///< 0 by default.
  int64_t mode;               ///< A RESTRIDE_POOLING_ constant.
  int64_t skip_nan;           ///< A maximum passes over NaN, which otherwise wins.
  const double* alpha;        ///< NULL means 1.
  const double* beta;         ///< NULL means 0.
  int64_t same_padding;       ///< As in restride_convolution.
} restride_pooling;

restride_status restride_cudnn_pooling(const restride_tensor* x, const restride_pooling* pooling,
                                       const restride_cudnn_options* options, restride_tensor** result);
/// The gradient of x from `dy`, that of the result `y`.
restride_status restride_cudnn_pooling_gradient(const restride_tensor* x, const restride_tensor* y,
                                                const restride_tensor* dy, const restride_pooling* pooling,
                                                const restride_cudnn_options* options, restride_tensor** result);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)

#endif
