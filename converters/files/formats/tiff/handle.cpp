#include "files/formats/tiff/handle.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

namespace restride::files::tiff {

Handle::Handle(const InputFile& file) : input_(&file), size_(static_cast<std::uint64_t>(file.size())) { open("rm"); }

Handle::Handle(OutputFile& file, bool is_big) : output_(&file) { open(is_big ? "wl8" : "wl"); }

Handle::~Handle() { TIFFCleanup(tiff_); }

void Handle::open(const char* mode) {
  static constexpr auto self = [](void* handle) -> Handle& { return *static_cast<Handle*>(handle); };
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  TIFFOpenOptionsSetErrorHandlerExtR(
      options.get(),
      [](TIFF*, void* handle, const char*, const char* form, va_list values) {
        std::array<char, 256> text{};
        if (self(handle).message_.empty() && std::vsnprintf(text.data(), text.size(), form, values) > 0) {
          self(handle).message_ = text.data();
        }
        return 1;
      },
      this);
  tiff_ = TIFFClientOpenExt(
      "the file", mode, this, [](void* handle, void* buffer, tmsize_t size) { return self(handle).read(buffer, size); },
      [](void* handle, void* bytes, tmsize_t size) { return self(handle).write(bytes, size); },
      [](void* handle, toff_t offset, int from) {
        Handle& own = self(handle);
        return own.position_ = offset + (from == SEEK_CUR ? own.position_ : from == SEEK_END ? own.size_ : 0);
      },
      [](void*) { return 0; }, [](void* handle) { return self(handle).size_; }, nullptr, nullptr, options.get());
  check(tiff_ != nullptr);
}

tmsize_t Handle::read(void* buffer, tmsize_t size) noexcept {
  const std::size_t count = std::min(static_cast<std::uint64_t>(size), size_ - std::min(position_, size_));
  const auto offset = static_cast<std::int64_t>(std::exchange(position_, position_ + count));
  try {
    if (output_ != nullptr) {
      return ::pread(output_->descriptor(), buffer, count, offset);
    }
    input_->read(offset, {static_cast<std::byte*>(buffer), count});
    return static_cast<tmsize_t>(count);
  } catch (...) {
    failure_ = std::current_exception();
    return -1;
  }
}

tmsize_t Handle::write(const void* bytes, tmsize_t size) noexcept {
  try {
    output_->write(static_cast<std::int64_t>(position_),
                   {static_cast<const std::byte*>(bytes), static_cast<std::size_t>(size)});
    size_ = std::max(size_, position_ += size);
    return size;
  } catch (...) {
    failure_ = std::current_exception();
    return -1;
  }
}

void Handle::check(bool succeeded) {
  const std::string message = std::exchange(message_, {});
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  if (!succeeded) {
    throw Error(ErrorCode::bad_file, (output_ != nullptr ? "cannot write " + output_->path() + ": " : "") +
                                         "the TIFF library reports \"" +
                                         printable(message.empty() ? "too few bytes" : message) +
                                         (output_ != nullptr ? "\"" : "\"; the file may be damaged"));
  }
}

}  // namespace restride::files::tiff
