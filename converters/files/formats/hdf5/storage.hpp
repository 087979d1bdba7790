#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <vector>

#include "files/formats/hdf5/library.hpp"
#include "files/io/input_file.hpp"
#include "files/io/output_file.hpp"

namespace restride::files::hdf5 {

/// The bytes under an HDF5 file, served through a file driver of our own, for two reasons.
///
/// - HDF5's driver reads zeros where a file has shrunk. Here that is an error.
/// - HDF5 cannot close a file after a failed write, and may crash later. Here it never learns of the failure: the
///   metadata goes to memory from then on, and `guard` throws instead.
class Storage {
 public:
  /// What HDF5 must be told the file is called.
  static constexpr const char* name = "(restride)";

  explicit Storage(const InputFile& file) : input_(&file), size_(file.size()) {}
  explicit Storage(OutputFile& file) : output_(&file) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  /// A file access property list. This object must outlive every file that is opened with it.
  [[nodiscard]] Id access();

  /// Runs `action` under the `Lock`. A failed read or write is thrown in place of whatever HDF5 made of it.
  template <class Action>
  void guard(Action action) {
    const Lock lock;
    try {
      action();
    } catch (const Error&) {
      throw_failure();
      throw;
    }
    throw_failure();
  }
  void throw_failure() const;

  // For the driver. A read that fails gives zeros and returns false.
  [[nodiscard]] bool read(std::int64_t offset, std::span<std::byte> buffer) noexcept;
  void write(std::int64_t offset, std::span<const std::byte> bytes, bool is_metadata) noexcept;
  void resize(std::int64_t size) noexcept;
  [[nodiscard]] std::int64_t size() const noexcept { return size_; }

 private:
  struct Unwritten {
    std::int64_t offset;
    std::vector<std::byte> bytes;
  };

  void read_back(std::int64_t offset, std::span<std::byte> buffer) const;

  const InputFile* input_ = nullptr;
  OutputFile* output_ = nullptr;
  std::int64_t size_ = 0;
  std::exception_ptr failure_;
  std::vector<Unwritten> unwritten_;
};

}  // namespace restride::files::hdf5
