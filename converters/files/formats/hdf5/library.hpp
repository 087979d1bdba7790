#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "files/io/input_file.hpp"
#include "files/model/array_info.hpp"
#include "restride/error.hpp"

namespace restride::files::hdf5 {

using Dims = std::vector<hsize_t>;

/// Must be held around every call into HDF5, which is often built without locks of its own. It may be nested.
/// It also keeps HDF5 from printing errors, without changing that for the rest of the program.
class Lock {
 public:
  Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();

 private:
  std::scoped_lock<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

/// Throws `bad_file` with the cause of the call that has just failed.
[[noreturn]] void throw_library_error();

/// Passes on the result of an HDF5 call, or throws if it reports failure.
template <class Result>
Result check(Result result) {
  if (result < 0) {
    throw_library_error();
  }
  return result;
}

/// Owns an HDF5 identifier of any kind.
class Id {
 public:
  Id() = default;
  /// Throws if the call that gave `id` failed.
  explicit Id(hid_t id) : id_(check(id)) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Id& operator=(Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id();

  operator hid_t() const noexcept { return id_; }
  [[nodiscard]] bool is_open() const noexcept { return id_ >= 0; }
  /// Unlike the destructor, reports a failure to flush.
  void close();

 private:
  hid_t id_ = -1;
};

/// Another owner of `id`.
[[nodiscard]] Id share(hid_t id);

/// Takes a string that HDF5 allocated.
[[nodiscard]] std::string take_string(char* text);

/// For calls of the form `length = get(buffer, size)`.
template <class Get>
std::string fetch_string(Get get) {
  std::string text(static_cast<std::size_t>(check(get(nullptr, 0))), '\0');
  if (!text.empty()) {
    check(get(text.data(), text.size() + 1));
  }
  return text;
}

/// Empty for a scalar and for a null dataspace.
[[nodiscard]] Dims dims_of(hid_t space);
[[nodiscard]] Id simple_space(const Dims& extents);

/// Frees the variable-length parts of values that HDF5 has read.
void reclaim(hid_t type, hid_t space, void* values) noexcept;

/// Takes the lock of a reader, as HDF5 does unless HDF5_USE_FILE_LOCKING says otherwise. Throws if a writer has it.
void lock_against_writers(const InputFile& file, const char* action);

}  // namespace restride::files::hdf5
