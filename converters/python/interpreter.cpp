#include "interpreter.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "cuda/backend.hpp"

namespace restride::python {
namespace {

struct Doomed {
  void* object;
  void (*destroy)(void*);
};

/// Objects that were dropped by threads that are not Python's. While there are any, one thread works them off.
struct Backlog {
  std::mutex mutex;
  std::vector<Doomed> objects;
  bool has_worker = false;
};

Backlog* backlog = new Backlog;  // Never destroyed: foreign deleters may run after main.
std::atomic<bool> exiting = false;

/// An array may keep a tensor alive that keeps another array alive, and so on without end. Past some depth, the rest of
/// such a chain waits for the outermost call, so that the stack does not overflow.
void destroy_now(const Doomed& doomed) {
  constexpr int deepest = 32;
  thread_local int depth = 0;
  thread_local std::vector<Doomed>* waiting = nullptr;
  if (depth >= deepest) {
    waiting->push_back(doomed);
    return;
  }
  const nb::error_scope pending_exception;
  std::vector<Doomed> own;
  if (depth++ == 0) {
    waiting = &own;
  }
  doomed.destroy(doomed.object);
  while (!own.empty()) {
    const Doomed next = own.back();
    own.pop_back();
    next.destroy(next.object);
  }
  if (--depth == 0) {
    waiting = nullptr;
  }
}

void work_off_backlog() {
  std::unique_lock lock(backlog->mutex);
  while (!backlog->objects.empty() && !exiting) {
    lock.unlock();
    const PyGILState_STATE state = PyGILState_Ensure();
    lock.lock();
    const std::vector<Doomed> batch = std::exchange(backlog->objects, {});
    lock.unlock();
    cuda::exempt_thread_from_captures();  // Another library's deleter may call CUDA, at a time that no user chose.
    for (const Doomed& doomed : batch) {
      destroy_now(doomed);
    }
    PyGILState_Release(state);
    lock.lock();
  }
  backlog->has_worker = false;
}

/// Python kills a thread that asks for the GIL during shutdown, so the worker has to be gone before that starts.
void stop_worker() {
  exiting = true;
  const WithoutGil released;
  std::unique_lock lock(backlog->mutex);
  while (backlog->has_worker) {
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    lock.lock();
  }
}

/// Before 3.14, Python ends a late thread with pthread_exit, whose unwinding would abort the process further up.
[[gnu::noinline]] void take_gil_or_sleep(PyThreadState* state) {
  struct Trap {
    bool armed = true;
    ~Trap() {
      if (armed) {
        while (true) {
          pause();
        }
      }
    }
  } trap;
  PyEval_RestoreThread(state);
  trap.armed = false;
}

}  // namespace

void watch_interpreter() {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(stop_worker));
  // A forked child has no worker, and the old mutex may be locked for good.
  pthread_atfork(nullptr, nullptr, [] { backlog = new Backlog; });
}

bool is_exiting() noexcept { return exiting; }

void destroy_with_gil(void* object, void (*destroy)(void*)) noexcept {
  if (Py_IsInitialized() != 0 && PyGILState_Check() != 0) {
    destroy_now({object, destroy});
    return;
  }
  // PyTorch releases the GIL while it frees a tensor. That memory should be reusable when it returns.
  if (!exiting && PyGILState_GetThisThreadState() != nullptr) {
    const WithGil held;
    destroy_now({object, destroy});
    return;
  }
  const std::scoped_lock lock(backlog->mutex);
  if (exiting) {
    return;
  }
  try {
    backlog->objects.push_back({object, destroy});
    if (!backlog->has_worker) {
      std::thread(work_off_backlog).detach();
      backlog->has_worker = true;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call tries again to start a worker.
  }
}

WithoutGil::~WithoutGil() { take_gil_or_sleep(state_); }

WithGil::WithGil() noexcept : had_it_(PyGILState_Check() != 0) {
  if (!had_it_) {
    take_gil_or_sleep(PyGILState_GetThisThreadState());
  }
}

WithGil::~WithGil() {
  if (!had_it_) {
    PyEval_SaveThread();
  }
}

nb::object imported_module(const char* name) {
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), name);
  return module == Py_None ? nb::object() : nb::borrow(module);
}

}  // namespace restride::python
