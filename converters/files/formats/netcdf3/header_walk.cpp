#include <algorithm>
#include <array>

#include "files/formats/netcdf3/netcdf3_format.hpp"

namespace restride::files::netcdf3 {
namespace {

// The library's own limits, which it does not check when it reads.
constexpr std::int64_t longest_name = 256;
constexpr std::int64_t most_axes = 1024;
constexpr std::array<std::int64_t, 11> type_sizes{1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};

std::int64_t padded(std::int64_t bytes) { return (bytes + 3) / 4 * 4; }

class Walk {
 public:
  explicit Walk(const InputFile& file) : file_(&file), version_(file.peek(3, 1)[0]) {}

  void run() {
    const std::int64_t records = count();
    Extents lengths;
    for (std::int64_t left = list(); left > 0; --left) {
      skip_name();
      lengths.push_back(count());
    }
    skip_attributes();
    std::vector<std::pair<std::int64_t, std::int64_t>> in_records;  // The start, and the bytes in one record.
    std::int64_t record_bytes = 0;
    for (std::int64_t left = list(); left > 0; --left) {
      skip_name();
      Extents shape(static_cast<std::size_t>(at_most(count(), most_axes)));
      std::ranges::generate(shape, [&] { return lengths[at_most(count(), std::ssize(lengths) - 1)]; });
      const bool has_records = !shape.empty() && shape.front() == 0;
      skip_attributes();
      const std::int64_t bytes = checked_bytes(type_size(), std::span(shape).subspan(has_records ? 1 : 0));
      skip(version_ == 5 ? 8 : 4);
      const std::int64_t start = number(version_ == 1 ? 4 : 8);
      if (has_records && records > 0) {
        in_records.emplace_back(start, bytes);
        record_bytes += padded(need(0, bytes));
      } else if (!has_records) {
        need(start, bytes);
      }
    }
    for (const auto& [start, bytes] : in_records) {
      const std::int64_t step = in_records.size() == 1 ? bytes : record_bytes;
      need(need(start, checked_bytes(step, std::array{records - 1})), bytes);
    }
  }

 private:
  /// Returns the end of the range.
  std::int64_t need(std::int64_t start, std::int64_t bytes) const {
    if (bytes > file_->size() - start) {
      throw Error(ErrorCode::bad_file,
                  "it is truncated, or its netCDF header is damaged: that promises more than the " +
                      std::to_string(file_->size()) + " bytes of the file; copy or download it again");
    }
    return start + bytes;
  }

  [[nodiscard]] std::int64_t at_most(std::int64_t value, std::int64_t most) const {
    if (value < 0 || value > most) {
      throw Error(ErrorCode::bad_file,
                  "its netCDF header is damaged before byte " + std::to_string(at_) + "; copy or download it again");
    }
    return value;
  }

  void skip(std::int64_t bytes) { at_ = need(at_, bytes); }

  std::int64_t number(std::int64_t bytes) {
    skip(bytes);
    std::uint64_t value = 0;
    for (const char byte : file_->peek(at_ - bytes, bytes)) {
      value = value << 8U | static_cast<unsigned char>(byte);
    }
    return at_most(static_cast<std::int64_t>(value), INT64_MAX);
  }

  std::int64_t count() { return number(version_ == 5 ? 8 : 4); }
  std::int64_t type_size() { return type_sizes[at_most(number(4) - 1, version_ == 5 ? 10 : 5)]; }
  void skip_name() { skip(padded(at_most(at_most(count(), longest_name) - 1, longest_name) + 1)); }

  /// Passes its tag, and returns its length.
  std::int64_t list() {
    skip(4);
    return count();
  }

  void skip_attributes() {
    for (std::int64_t left = list(); left > 0; --left) {
      skip_name();
      const std::int64_t size = type_size();
      skip(padded(size * at_most(count(), file_->size())));
    }
  }

  const InputFile* file_;
  int version_;
  std::int64_t at_ = 4;
};

}  // namespace

void check_header(const InputFile& file) {
  if (!recognises(file)) {
    throw Error(ErrorCode::bad_file, "it does not start as a netCDF-3 file does; leave out " + option("input_format"));
  }
  Walk(file).run();
}

}  // namespace restride::files::netcdf3
