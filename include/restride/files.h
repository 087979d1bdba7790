// Array files for C, under the rules of restride.h. They are in librestride_files (restride::files), and files.hpp has
// the contract of each call and option.
#ifndef RESTRIDE_FILES_H
#define RESTRIDE_FILES_H
// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C.

#include "restride/restride.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/// NULL means the defaults. A call ignores the fields that do not concern it.
typedef struct restride_file_options {
  size_t struct_size;  ///< sizeof(restride_file_options).
  const char* source;  ///< For a conversion, the axes of the input's shape.
  const char* target;
  const char* axes;  ///< For loading, the axes of every array of that rank.
  int64_t select_count;
  const char* const* select;
  int64_t rule_count;
  const char* const* rules;
  const restride_transform* transform;
  int64_t force;
  int64_t skip_existing;
  int64_t verify;
  int64_t dry_run;
  int64_t attributes;  ///< Whether restride_inspect reads them.
  int64_t memory;      ///< In bytes. 0 means 256 MiB.
  const char* device;  ///< Where a conversion rearranges, or where loaded tensors live.
  void* stream;        ///< A cudaStream_t, on which tensors are loaded or saved. It must outlive those that are loaded.
  int64_t threads;
  // These describe a file without a header.
  const char* input_format;
  const char* input_dtype;
  int64_t rank;  ///< The length of `shape`.
  const int64_t* shape;
  int64_t offset;
  /// Called often, on the calling thread, with `user` and with bytes. Any result but 0 cancels the call.
  int32_t (*progress)(void* user, const char* activity, int64_t done, int64_t total);
  void* user;
} restride_file_options;

/// What a call found or did. It owns the structs below and their strings, which later releases may lengthen.
typedef struct restride_file restride_file;

/// `count` values, of which at most one list is set: none if the type is another, or they are too many.
typedef struct restride_attribute {
  const char* name;
  int64_t is_scalar;
  int64_t count;
  const char* const* texts;
  const int64_t* integers;
  const uint64_t* unsigned_integers;
  const double* floats;
} restride_attribute;

/// A string that does not apply is "".
typedef struct restride_file_array {
  const char* name;
  const char* dtype;
  int64_t rank;
  const int64_t* shape;
  int64_t bytes;
  int64_t big_endian;
  int64_t column_major;
  const char* layout;             ///< The axes that the file records, or that the call gave the array.
  const char* const* dimensions;  ///< A name for each axis, or NULL if the file names none.
  const char* immovable;          ///< Why it cannot be rearranged.
  int64_t attribute_count;
  const restride_attribute* attributes;
  int64_t converted;  ///< After a conversion, 0 if it was only carried over.
  /// After loading. restride_view gives a handle that outlives the result.
  const restride_tensor* tensor;
} restride_file_array;

typedef struct restride_file_summary {
  const char* format;  ///< This and the next two are from restride_inspect.
  const char* version;
  const char* writer;
  int64_t skipped;  ///< Whether a conversion did nothing, under `skip_existing`.
  int64_t array_count;
  int64_t attribute_count;
  const restride_attribute* attributes;
  int64_t warning_count;
  const char* const* warnings;
} restride_file_summary;

/// The result has the output's arrays. `result` may be NULL.
restride_status restride_convert(const char* input, const char* output, const restride_file_options* options,
                                 restride_file** result);
/// The result owns a tensor for each array. C has no blocked tensors, so such an array is copied into row-major memory.
restride_status restride_load(const char* path, const restride_file_options* options, restride_file** result);
/// `names` may be NULL for one tensor. The result has only warnings, and `result` may be NULL.
restride_status restride_save(const char* path, int64_t count, const char* const* names,
                              const restride_tensor* const* tensors, const restride_file_options* options,
                              restride_file** result);
/// Reads the headers, and no element.
restride_status restride_inspect(const char* path, const restride_file_options* options, restride_file** result);

/// NULL for a NULL handle.
const restride_file_summary* restride_file_describe(const restride_file* file);
/// NULL if there is no such array.
const restride_file_array* restride_file_array_at(const restride_file* file, int64_t index);
void restride_file_release(restride_file* file);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*, readability-identifier-naming)
#endif
