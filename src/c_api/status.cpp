#include "c_api/status.hpp"

#include <cstdio>
#include <exception>
#include <new>

namespace restride::c_api {
namespace {

static_assert(RESTRIDE_ERROR_INVALID_ARGUMENT == static_cast<int>(ErrorCode::invalid_argument) &&
                  RESTRIDE_ERROR_CANCELLED == static_cast<int>(ErrorCode::cancelled),
              "a status is an ErrorCode's value");

// A plain array, so that reporting needs no allocation and works while a thread's destructors run.
thread_local char last_error[2048];

}  // namespace

restride_status report_exception(const char* function, const std::exception_ptr& exception) noexcept {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    std::snprintf(last_error, sizeof last_error, "%s", error.what());
    return static_cast<restride_status>(error.code());
  } catch (const NullArgument& argument) {
    std::snprintf(last_error, sizeof last_error, "%s: `%s` must not be NULL", function, argument.name);
    return RESTRIDE_ERROR_INVALID_ARGUMENT;
  } catch (const std::bad_alloc&) {
    std::snprintf(last_error, sizeof last_error, "%s: out of memory", function);
    return RESTRIDE_ERROR_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    std::snprintf(last_error, sizeof last_error, "%s: %s", function, error.what());
  } catch (...) {
    std::snprintf(last_error, sizeof last_error, "%s: an unknown exception", function);
  }
  return RESTRIDE_ERROR_INTERNAL;
}

}  // namespace restride::c_api

const char* restride_last_error() { return restride::c_api::last_error; }

const char* restride_version() { return RESTRIDE_VERSION; }
