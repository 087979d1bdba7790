#include "files/io/zip/zip_source.hpp"

#include <new>

namespace restride::files::zipped {

zip_source_t* ZipSource::adopt(std::unique_ptr<ZipSource> source) {
  zip_source_t* handle = zip_source_function_create(call, source.get(), nullptr);
  if (handle == nullptr) {
    throw std::bad_alloc();
  }
  [[maybe_unused]] const ZipSource* adopted = source.release();
  return handle;
}

std::int64_t ZipSource::state_size(void* data, std::int64_t size) {
  auto* status = static_cast<zip_stat_t*>(data);
  zip_stat_init(status);
  status->valid = ZIP_STAT_SIZE;
  status->size = static_cast<zip_uint64_t>(size);
  return sizeof(zip_stat_t);
}

std::int64_t ZipSource::seek_target(void* data, std::uint64_t length, std::int64_t position, std::int64_t size) {
  return zip_source_seek_compute_offset(static_cast<zip_uint64_t>(position), static_cast<zip_uint64_t>(size), data,
                                        length, nullptr);
}

zip_int64_t ZipSource::call(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) noexcept {
  auto* source = static_cast<ZipSource*>(self);
  if (command == ZIP_SOURCE_FREE) {
    delete source;
    return 0;
  }
  if (command == ZIP_SOURCE_ERROR) {
    // Apart from an exception, only a seek outside the file fails.
    zip_error_t error;
    zip_error_init_with_code(&error, ZIP_ER_INCONS);
    return zip_error_to_data(&error, data, length);
  }
  try {
    return source->answer(command, data, length);
  } catch (...) {
    if (!*source->failure_) {
      *source->failure_ = std::current_exception();
    }
    return -1;
  }
}

}  // namespace restride::files::zipped
