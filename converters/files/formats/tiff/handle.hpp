#pragma once

#include <tiffio.h>

#include <exception>

#include "files/io/input_file.hpp"
#include "files/io/output_file.hpp"

namespace restride::files::tiff {

/// libtiff at work on a file that is open already, for one thread at a time. It prints nothing.
class Handle {
 public:
  explicit Handle(const InputFile& file);
  Handle(OutputFile& file, bool is_big);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  operator TIFF*() const noexcept { return tiff_; }

  /// Unless `succeeded`, throws the cause: a failed read or write, or else what the library said, about "it".
  void check(bool succeeded);
  /// Whether the library has reported an error since the last `check`.
  [[nodiscard]] bool has_failed() const noexcept { return !message_.empty() || failure_; }

  /// A tag with one number, or its default.
  template <class Number>
  [[nodiscard]] Number get(std::uint32_t tag) const {
    Number value{};
    TIFFGetFieldDefaulted(tiff_, tag, &value);
    return value;
  }
  template <class... Values>
  void set(std::uint32_t tag, Values... values) {
    check(TIFFSetField(tiff_, tag, values...) == 1);
  }

 private:
  void open(const char* mode);
  tmsize_t read(void* buffer, tmsize_t size) noexcept;
  tmsize_t write(const void* bytes, tmsize_t size) noexcept;

  const InputFile* input_ = nullptr;
  OutputFile* output_ = nullptr;
  std::uint64_t position_ = 0;
  std::uint64_t size_ = 0;
  std::string message_;
  std::exception_ptr failure_;
  TIFF* tiff_ = nullptr;
};

}  // namespace restride::files::tiff
