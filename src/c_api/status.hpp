#pragma once

#include <exception>
#include <memory>

#include "restride/error.hpp"
#include "restride/restride.h"

namespace restride::c_api {

/// Records the exception as this thread's last error, and returns its status. It is exported so that the other
/// libraries share the message. In a wheel each has its own C++ runtime, so this one cannot see what they handle.
RESTRIDE_API restride_status report_exception(const char* function, const std::exception_ptr& exception) noexcept;

/// Thrown for a NULL argument. It is apart from `Error` so that the message can name the C function.
struct RESTRIDE_API NullArgument {
  const char* name;
};

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) {
    throw NullArgument{name};
  }
  return pointer;
}

/// Runs the body of the C function named `function`.
template <class Body>
restride_status guard(const char* function, const Body& body) noexcept {
  try {
    body();
    return RESTRIDE_OK;
  } catch (...) {
    return report_exception(function, std::current_exception());
  }
}

/// Stores a new handle to what `make` returns in `result`, or NULL on failure.
template <class Handle, class Make>
restride_status give(const char* function, Handle** result, const Make& make) noexcept {
  return guard(function, [&] {
    *required(result, "result") = nullptr;
    *result = std::make_unique<Handle>(make()).release();
  });
}

}  // namespace restride::c_api
