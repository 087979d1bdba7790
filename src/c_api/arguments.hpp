#pragma once

#include <cstdint>
#include <span>

#include "c_api/status.hpp"
#include "layout/message.hpp"
#include "restride/restride.h"
#include "restride/tensor_view.hpp"

namespace restride::c_api {

struct Options {
  ToOptions to;
  BareFormat bare = BareFormat::row_major;
};

/// Checks and translates options from a program of any age. NULL gives the defaults.
RESTRIDE_API Options read_options(const restride_options* options);

/// NULL gives the transform that does nothing.
RESTRIDE_API Transform read_transform(const restride_transform* transform);

/// A list of any length, which may be NULL if it is empty.
template <class T>
std::span<const T> read_items(const T* items, std::int64_t count, const char* name) {
  if (count < 0) {
    fail(ErrorCode::invalid_argument, "the count of ", name, " is ", count);
  }
  return {count == 0 ? items : required(items, name), static_cast<std::size_t>(count)};
}

/// A copy of `array` in which the fields that the caller's header lacks are zero.
restride_array read_array(const restride_array* array);

/// A list of `count` extents or strides, which may be NULL if it is empty.
std::span<const std::int64_t> read_list(const std::int64_t* values, std::int64_t count, const char* name);

inline Stream read_stream(void* stream) { return {static_cast<CUstream_st*>(stream)}; }

/// Returns `format`, unless it has a block: a handle promises strides, which blocked memory does not have.
Format plain(const Format& format);

}  // namespace restride::c_api
