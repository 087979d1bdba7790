#pragma once

#include <zip.h>

#include <cstdint>
#include <exception>
#include <memory>

namespace restride::files::zipped {

/// Lets libzip call into C++. An exception cannot pass through libzip, so it is kept in `*failure`, libzip is told that
/// the call failed, and the caller of libzip rethrows it.
class ZipSource {
 public:
  explicit ZipSource(std::exception_ptr* failure) noexcept : failure_(failure) {}
  virtual ~ZipSource() = default;

  /// Hands `source` to libzip, which frees it with the result.
  [[nodiscard]] static zip_source_t* adopt(std::unique_ptr<ZipSource> source);

 protected:
  /// Answers as a `zip_source_callback` does, or throws.
  virtual std::int64_t answer(zip_source_cmd_t command, void* data, std::uint64_t length) = 0;

  /// Answers `ZIP_SOURCE_STAT` with a size.
  static std::int64_t state_size(void* data, std::int64_t size);
  /// Where a seek command leads, or -1.
  static std::int64_t seek_target(void* data, std::uint64_t length, std::int64_t position, std::int64_t size);

 private:
  static zip_int64_t call(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) noexcept;

  std::exception_ptr* failure_;
};

struct ZipCloser {
  void operator()(zip_t* archive) const noexcept { zip_discard(archive); }
  void operator()(zip_file_t* member) const noexcept { zip_fclose(member); }
};

}  // namespace restride::files::zipped
