// The C API of librestride, for C99 and for other languages. Functions, constants and fields are only ever added.
//
// - A call that can fail returns a status, and on failure sets its `result` to NULL. No exception leaves the library.
// - Handles are immutable, so threads may share them. Each is released once, in any order and on any thread.
// - Formats ("NCHW@NHWC"), element types ("float32") and devices ("cuda:1") are spelled as in C++. Blocked
//   formats are refused.
// - A struct starts with its own size, and zero is every other field's default. So a program keeps working with a
//   newer library, and an older library refuses a field that it does not know only if that field is set.
#ifndef RESTRIDE_RESTRIDE_H
#define RESTRIDE_RESTRIDE_H

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C.
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef int32_t restride_status;
enum {
  RESTRIDE_OK = 0,
  RESTRIDE_ERROR_INVALID_ARGUMENT = 1,  ///< A NULL argument, or a malformed format, type name or option.
  RESTRIDE_ERROR_MISMATCH = 2,          ///< Axes, extents, element types or devices disagree.
  RESTRIDE_ERROR_OUT_OF_RANGE = 3,
  RESTRIDE_ERROR_OVERFLOW = 4,
  RESTRIDE_ERROR_OVERLAP = 5,  ///< The destination overlaps the source or itself.
  RESTRIDE_ERROR_READ_ONLY = 6,
  RESTRIDE_ERROR_COPY_REQUIRED = 7,
  RESTRIDE_ERROR_UNSUPPORTED = 8,
  RESTRIDE_ERROR_OUT_OF_MEMORY = 9,
  RESTRIDE_ERROR_NO_DEVICE = 10,  ///< No usable GPU, driver or CUDA back end.
  RESTRIDE_ERROR_DEVICE = 11,     ///< A CUDA call failed.
  RESTRIDE_ERROR_IO = 12,
  RESTRIDE_ERROR_BAD_FILE = 13,
  RESTRIDE_ERROR_CANCELLED = 14,
  RESTRIDE_ERROR_INTERNAL = -1  ///< A failure that restride did not foresee.
};

/// The message of this thread's latest failure, or "". It is valid until the thread's next failure.
const char* restride_last_error(void);
/// The library's release, such as "0.1.0".
const char* restride_version(void);

/// Memory with named axes, and a share in its owner.
typedef struct restride_tensor restride_tensor;
/// What a call would do, and why.
typedef struct restride_explanation restride_explanation;

/// Somebody else's array.
typedef struct restride_array {
  size_t struct_size;      ///< sizeof(restride_array).
  const void* data;        ///< The element whose indices are all 0. It needs no alignment.
  const char* dtype;       ///< Such as "float32".
  const char* format;      ///< With strides, the axes are enough; an order that contradicts them is refused.
  int64_t rank;            ///< The length of `extents` and `strides`, which must be the number of axes.
  const int64_t* extents;  ///< In the order of the axes.
  const int64_t* strides;  ///< In elements, of any sign. NULL means dense in `format`.
  const char* device;      ///< NULL means "cpu".
  int64_t read_only;
  /// If set, called once with `owner`, on any thread, when no handle and no GPU work of restride's uses the memory.
  void (*release)(void* owner);
  void* owner;
} restride_array;

enum { RESTRIDE_COPY_IF_NEEDED = 0, RESTRIDE_COPY_NEVER = 1, RESTRIDE_COPY_ALWAYS = 2 };
enum { RESTRIDE_ROW_MAJOR = 0, RESTRIDE_COLUMN_MAJOR = 1 };

/// What a copy does besides moving elements, in the same pass. docs/transforms.md defines every bit of the result.
typedef struct restride_transform {
  size_t struct_size;  ///< sizeof(restride_transform).
  const char* dtype;   ///< The result's element type. NULL means the source's.
  /// Each element becomes (x * scale - mean) / std. A scale of 0 means 1. A list has one value for each index of C, one
  /// for all, or none.
  double scale;
  int64_t mean_count;
  const double* mean;
  int64_t std_count;
  const double* std;
  int64_t inverse;  ///< If set, (x * std + mean) / scale instead.
  /// Each of these letters is lengthened to its extent, with zeros at its end.
  const char* pad_axes;
  const int64_t* pad_extents;
} restride_transform;

/// Wherever options are taken, NULL means the defaults. A call ignores the fields that do not concern it.
typedef struct restride_options {
  size_t struct_size;   ///< sizeof(restride_options).
  int64_t copy;         ///< A RESTRIDE_COPY_ constant.
  int64_t bare_format;  ///< What a format without ":C", ":F" or "@ORDER" means: RESTRIDE_ROW_MAJOR or _COLUMN_MAJOR.
  const char* device;   ///< Where a result lives. NULL means where the source does, or "cpu" if there is none.
  void* stream;         ///< A cudaStream_t, which must outlive the results made on it. NULL is the legacy stream.
  int64_t threads;      ///< The most CPU threads to use. 0 means RESTRIDE_THREADS, or else all cores.
  const restride_transform* transform;  ///< For restride_to, restride_copy_to and their explanations. May be NULL.
} restride_options;

/// Names the axes of `array`. It keeps none of the struct's strings or lists. If it fails, `release` is not called.
restride_status restride_wrap(const restride_array* array, const restride_options* options, restride_tensor** result);
/// Uninitialised memory, dense in `format`.
restride_status restride_empty(const char* format, int64_t rank, const int64_t* extents, const char* dtype,
                               const restride_options* options, restride_tensor** result);
/// Drops one handle, or does nothing for NULL. The memory lives while any handle to it does.
void restride_release(restride_tensor* tensor);

// Properties. Strings and lists live as long as the handle. For a NULL handle each gives NULL or 0.

/// The element whose indices are all 0. Write through it only if the tensor is writable.
void* restride_data(const restride_tensor* tensor);
int32_t restride_is_writable(const restride_tensor* tensor);
int64_t restride_rank(const restride_tensor* tensor);
const char* restride_axes(const restride_tensor* tensor);
const int64_t* restride_extents(const restride_tensor* tensor);
const int64_t* restride_strides(const restride_tensor* tensor);
const char* restride_dtype(const restride_tensor* tensor);
int64_t restride_element_size(const restride_tensor* tensor);
const char* restride_device(const restride_tensor* tensor);
/// Whether the elements fill one block, ascending in the memory order of `format`. A bare one is row-major.
restride_status restride_is_dense(const restride_tensor* tensor, const char* format, int32_t* result);
/// Whether some byte belongs to both. Strides too tangled to settle quickly count as sharing.
restride_status restride_shares_memory(const restride_tensor* a, const restride_tensor* b, int32_t* result);

// Free operations. Each gives a new handle to the same memory, and none copies or waits.

/// The subscripts in another order.
restride_status restride_view(const restride_tensor* tensor, const char* axes, restride_tensor** result);
/// As restride_view, but adds and drops axes of extent 1 as `axes` needs.
restride_status restride_conform(const restride_tensor* tensor, const char* axes, restride_tensor** result);
/// New letters, position by position.
restride_status restride_rename(const restride_tensor* tensor, const char* axes, restride_tensor** result);
/// As a `start` or `stop`: the end of the axis that the step's sign implies.
#define RESTRIDE_UNBOUNDED INT64_MIN
/// start:stop:step as in Python: negative bounds count from the end, and bounds are clamped to the axis.
restride_status restride_slice(const restride_tensor* tensor, char axis, int64_t start, int64_t stop, int64_t step,
                               restride_tensor** result);
restride_status restride_flip(const restride_tensor* tensor, char axis, restride_tensor** result);
/// Replaces `axis` by `parts`, slowest first, with `count` extents, of which one may be -1.
restride_status restride_split(const restride_tensor* tensor, char axis, const char* parts, int64_t count,
                               const int64_t* extents, restride_tensor** result);
/// Replaces `parts`, slowest first, by `axis`. Fails with RESTRIDE_ERROR_COPY_REQUIRED if no single stride can.
restride_status restride_merge(const restride_tensor* tensor, const char* parts, char axis, restride_tensor** result);
/// Repeats an axis of extent 1 with stride 0. An axis that is not there is added in front.
restride_status restride_broadcast(const restride_tensor* tensor, char axis, int64_t extent, restride_tensor** result);
restride_status restride_as_read_only(const restride_tensor* tensor, restride_tensor** result);

// Copies. Within one GPU, and from pinned memory to a GPU, the work is queued on the options' stream and the call does
// not wait. The handles may be released at once; memory wrapped without `release` must live until the work has run.
// Every other copy has finished on return.

/// These elements, dense in `format`, which may be "channels_last". If the bytes already fit, it is the same memory.
restride_status restride_to(const restride_tensor* tensor, const char* format, const restride_options* options,
                            restride_tensor** result);
/// Copies every element, matching axes by letter. An invalid call writes nothing.
restride_status restride_copy_to(const restride_tensor* source, const restride_tensor* destination,
                                 const restride_options* options);
/// einops's `rearrange`, by the order of subscripts, into a destination with any strides. `count` names have sizes.
restride_status restride_rearrange(const restride_tensor* source, const char* pattern, int64_t count,
                                   const char* const* names, const int64_t* sizes, const restride_tensor* destination,
                                   const restride_options* options);
/// The shape that such a destination must have. `extents` has room for 16.
restride_status restride_rearranged_shape(const restride_tensor* source, const char* pattern, int64_t count,
                                          const char* const* names, const int64_t* sizes, int64_t* rank,
                                          int64_t* extents);
/// Waits for the whole GPU, and gives back all that restride's pool holds unused.
restride_status restride_trim_memory(const char* device);
/// Blocks until the work queued on `stream` has finished. Does nothing for a host device.
restride_status restride_synchronize(const char* device, void* stream);
/// Makes work queued later on `consumer` wait for the work queued so far on `producer`. Does not block.
restride_status restride_order_streams(const char* device, void* producer, void* consumer);

// Explanations touch no element and need no GPU. Their strings live as long as the handle.

restride_status restride_explain_to(const restride_tensor* tensor, const char* format, const restride_options* options,
                                    restride_explanation** result);
restride_status restride_explain_copy_to(const restride_tensor* source, const restride_tensor* destination,
                                         const restride_options* options, restride_explanation** result);
int32_t restride_explanation_copies(const restride_explanation* explanation);
/// A few lines for people to read.
const char* restride_explanation_text(const restride_explanation* explanation);
/// The result's axes, and its order in memory, slowest first.
const char* restride_explanation_axes(const restride_explanation* explanation);
const char* restride_explanation_order(const restride_explanation* explanation);
/// The result's extents, in the order of those axes.
const int64_t* restride_explanation_extents(const restride_explanation* explanation);
void restride_explanation_release(restride_explanation* explanation);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)

#endif
