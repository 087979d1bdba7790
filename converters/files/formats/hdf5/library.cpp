#include "files/formats/hdf5/library.hpp"

#include <pthread.h>

#include <cstdlib>
#include <memory>

#include "files/formats/hdf5/filters.hpp"

namespace restride::files::hdf5 {
namespace {

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

// A child would inherit the lock, and a library in mid-call, from a thread that it does not have. So `fork` waits its
// turn. The child's thread is another to the mutex, and cannot unlock it.
[[maybe_unused]] const int guards_fork = ::pthread_atfork(
    [] { library_mutex().lock(); }, [] { library_mutex().unlock(); }, [] { std::construct_at(&library_mutex()); });

int& lock_depth() {
  static int depth = 0;
  return depth;
}

herr_t keep_first(unsigned position, const H5E_error2_t* error, void* cause) {
  if (position == 0 && error->desc != nullptr) {
    *static_cast<std::string*>(cause) = error->desc;
  }
  return 0;
}

}  // namespace

Lock::Lock() : lock_(library_mutex()) {
  if (lock_depth()++ > 0) {
    return;
  }
  fragile_library() = "HDF5";
  // Every file is closed by its owner. HDF5's own clean-up at exit crashes on what a failed call has left behind.
  [[maybe_unused]] static const herr_t no_clean_up = H5dont_atexit();
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  [[maybe_unused]] static const bool has_lzf = register_lzf();
}

Lock::~Lock() {
  if (--lock_depth() == 0) {
    H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_);
    fragile_library() = nullptr;
  }
}

void throw_library_error() {
  std::string cause = "no reason given";
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  throw Error(ErrorCode::bad_file, "the HDF5 library reports \"" + printable(cause) +
                                       "\"; the file may be damaged, or need a " + "newer HDF5 than " +
                                       H5_PACKAGE_VERSION + ": check it with h5dump");
}

Id::~Id() {
  if (is_open()) {
    const Lock lock;
    H5Idec_ref(id_);
  }
}

void Id::close() {
  if (is_open()) {
    check(H5Idec_ref(std::exchange(id_, -1)));
  }
}

Id share(hid_t id) {
  check(H5Iinc_ref(id));
  return Id(id);
}

std::string take_string(char* text) {
  std::string copy = text == nullptr ? "" : text;
  H5free_memory(text);
  return copy;
}

Dims dims_of(hid_t space) {
  Dims extents(static_cast<std::size_t>(check(H5Sget_simple_extent_ndims(space))));
  check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  return extents;
}

Id simple_space(const Dims& extents) {
  return Id(extents.empty() ? H5Screate(H5S_SCALAR)
                            : H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

void reclaim(hid_t type, hid_t space, void* values) noexcept {
#if H5_VERSION_GE(1, 12, 0)
  H5Treclaim(type, space, H5P_DEFAULT, values);
#else
  H5Dvlen_reclaim(type, space, H5P_DEFAULT, values);
#endif
}

void lock_against_writers(const InputFile& file, const char* action) {
  const char* given = std::getenv("HDF5_USE_FILE_LOCKING");
  const std::string_view setting = given == nullptr ? "" : given;
  if (setting != "FALSE" && setting != "0" && !file.lock_for_reading()) {
    throw SystemError(EWOULDBLOCK, std::string("cannot ") + action + " " + file.path() +
                                       ": a program has this HDF5 file open for writing, and may hold data that is not "
                                       "in it yet; close it there first");
  }
}

}  // namespace restride::files::hdf5
