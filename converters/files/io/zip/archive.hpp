#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <exception>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "files/io/input_file.hpp"
#include "files/io/zip/zip_source.hpp"

namespace restride::files::zipped {

/// One entry of a zip archive, as its central directory states it.
struct Member {
  std::string name;  ///< Text, and never a path on this machine.
  std::int64_t size = 0;
  bool compressed = false;
  std::time_t time = -1;  ///< Negative for the start of 1980, which NumPy writes too.
  std::string comment{};
  std::uint8_t system = ZIP_OPSYS_UNIX;
  std::uint32_t attributes = 0100644U << 16;
  std::uint32_t crc = 0;  ///< Only of one that was read.
};

/// Why no archive can be written with a member of this name, as a phrase that follows the name. Empty if one can.
[[nodiscard]] std::string name_problem(const std::string& name);

/// Whether `file` is a sound archive with no NumPy array, and with a member whose name ends in `ending`.
[[nodiscard]] bool has_member(const InputFile& file, std::string_view ending);

/// A zip archive that is open for reading. Use it from one thread at a time.
class Archive final : public Store {
 public:
  /// Throws if the directory is damaged, a name occurs twice, or a member cannot be unpacked.
  explicit Archive(const InputFile& file);
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;

  [[nodiscard]] const InputFile& file() const noexcept { return *file_; }
  [[nodiscard]] const std::vector<Member>& members() const noexcept { return members_; }
  [[nodiscard]] std::string comment() const;
  /// There must be one of that name.
  [[nodiscard]] const Member& member(const std::string& key) const { return members_[by_name_.at(key)]; }
  /// Where its bytes lie in the file. Empty if it is compressed.
  [[nodiscard]] std::optional<std::int64_t> offset_of(const std::string& key);

  /// Fills `buffer` with unpacked bytes. Going back starts the member again. A read that reaches the member's end
  /// checks its CRC, and that it holds no more than it declares.
  void read(std::size_t member, std::int64_t offset, std::span<std::byte> buffer);

  [[nodiscard]] const std::string& path() const noexcept override { return file_->path(); }
  [[nodiscard]] std::vector<std::string> keys() const override;
  [[nodiscard]] std::optional<std::int64_t> size_of(const std::string& key) const override;
  void read_entry(const std::string& key, std::int64_t offset, std::span<std::byte> buffer) override;
  [[nodiscard]] bool is_same_file(const std::string& other) const override { return file_->is_same_file(other); }
  void check_unchanged() const override { file_->check_unchanged(); }

 private:
  [[nodiscard]] Member describe(std::size_t index) const;
  void unpack(std::span<std::byte> buffer);
  [[noreturn]] void fail(const std::string& reason, ErrorCode code = ErrorCode::bad_file) const;
  [[noreturn]] void fail_in_member(const std::string& reason);

  const InputFile* file_;
  std::exception_ptr failure_;
  std::int64_t last_read_ = 0;  ///< The offset at which libzip last read the file.
  std::unique_ptr<zip_t, ZipCloser> zip_;
  std::vector<Member> members_;
  std::map<std::string_view, std::size_t> by_name_;
  std::unique_ptr<zip_file_t, ZipCloser> open_;
  std::size_t open_index_ = 0;
  std::int64_t position_ = 0;
};

}  // namespace restride::files::zipped
