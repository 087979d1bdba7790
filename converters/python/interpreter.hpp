#pragma once

#include <nanobind/nanobind.h>

#include <memory>

namespace restride::python {

namespace nb = nanobind;

/// Installs the hooks for exit and fork. Called once, when the module is imported.
void watch_interpreter();

/// Whether the interpreter has begun to shut down.
[[nodiscard]] bool is_exiting() noexcept;

/// Calls `destroy(object)` under the GIL: at once on one of Python's threads. Any other thread hands it on, and never
/// waits for the GIL. During shutdown, an object that is dropped without the GIL is left to the system.
void destroy_with_gil(void* object, void (*destroy)(void*)) noexcept;

/// Releases the GIL for a scope. A daemon thread that leaves the scope during shutdown sleeps instead of aborting.
class WithoutGil {
 public:
  WithoutGil() noexcept : state_(PyEval_SaveThread()) {}
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

/// The reverse, within such a scope or not, on one of Python's threads.
class WithGil {
 public:
  WithGil() noexcept;
  ~WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

 private:
  bool had_it_;
};

/// The module if somebody has imported it, else a null object.
[[nodiscard]] nb::object imported_module(const char* name);
/// One of such a module's functions, kept for ever, or null.
[[nodiscard]] inline nb::handle imported_function(const char* module, const char* name) {
  const nb::object found = imported_module(module);
  return found ? nb::getattr(found, name, nb::handle()).release() : nb::handle();
}

/// An interned string that is never freed, for the names on hot paths.
[[nodiscard]] inline nb::handle intern(const char* text) { return PyUnicode_InternFromString(text); }

}  // namespace restride::python
