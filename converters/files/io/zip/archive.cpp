#include "files/io/zip/archive.hpp"

#include <algorithm>
#include <optional>
#include <string_view>

#include "files/io/messages.hpp"

namespace restride::files::zipped {
namespace {

constexpr std::int64_t piece = std::int64_t{1} << 16;

class FileSource final : public ZipSource {
 public:
  FileSource(const InputFile& file, std::exception_ptr* failure, std::int64_t* last_read)
      : ZipSource(failure), file_(&file), last_read_(last_read) {}

 private:
  std::int64_t answer(zip_source_cmd_t command, void* data, std::uint64_t length) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_STAT:
        return state_size(data, file_->size());
      case ZIP_SOURCE_TELL:
        return position_;
      case ZIP_SOURCE_SEEK: {
        const std::int64_t target = seek_target(data, length, position_, file_->size());
        position_ = std::max<std::int64_t>(target, 0);
        return target < 0 ? -1 : 0;
      }
      case ZIP_SOURCE_READ: {
        const std::int64_t count = std::min(static_cast<std::int64_t>(length), file_->size() - position_);
        file_->read(position_, {static_cast<std::byte*>(data), static_cast<std::size_t>(count)});
        *last_read_ = position_;
        position_ += count;
        return count;
      }
      default:
        return 0;
    }
  }

  const InputFile* file_;
  std::int64_t* last_read_;
  std::int64_t position_ = 0;
};

// libzip takes no text with control characters for UTF-8. It cannot flag such a name, so that its non-ASCII characters
// would be read back as others, and it calls an archive inconsistent in which one is flagged.
bool is_control(unsigned char c) { return c < 0x20 && c != '\t' && c != '\n' && c != '\r'; }

bool mixes_control_and_non_ascii(const std::string& name) {
  return std::ranges::any_of(name, is_control) && std::ranges::any_of(name, [](unsigned char c) { return c >= 0x80; });
}

/// For an archive that libzip has refused: a name in its directory that is flagged as UTF-8 and has a problem.
std::optional<std::string> find_refused_name(const InputFile& file) {
  // The directory is last. An entry has its flags at 8, the length of its name at 28, and the name at 46.
  constexpr std::string_view signature = "PK\x01\x02";
  constexpr std::size_t utf8_flag = 1U << 11U;
  constexpr std::int64_t searched = std::int64_t{16} << 20;
  const std::string tail = file.peek(std::max<std::int64_t>(file.size() - searched, 0), searched);
  const auto field = [&](std::size_t at) {
    return static_cast<unsigned char>(tail[at]) + (std::size_t{256} * static_cast<unsigned char>(tail[at + 1]));
  };
  for (std::size_t at = tail.find(signature); at != std::string::npos && at + 46 < tail.size();
       at = tail.find(signature, at + 1)) {
    const std::size_t length = field(at + 28);
    std::string name = tail.substr(at + 46, length);
    // What follows a true entry is another, or an end record.
    const std::size_t next = at + 46 + length + field(at + 30) + field(at + 32);
    if ((field(at + 8) & utf8_flag) != 0 && next < tail.size() && tail.compare(next, 2, "PK") == 0 &&
        mixes_control_and_non_ascii(name)) {
      return name;
    }
  }
  return std::nullopt;
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

std::string method_name(int method) {
  switch (method) {
    case ZIP_CM_DEFLATE64:
      return "Deflate64";
    case ZIP_CM_BZIP2:
      return "bzip2";
    case ZIP_CM_LZMA:
      return "LZMA";
    default:
      return "zip method " + std::to_string(method);
  }
}

}  // namespace

std::string name_problem(const std::string& name) {
  if (name.size() > 0xffff || name.find('\0') != std::string::npos) {
    return "does not fit a zip archive, where a name has at most 65535 bytes and no NUL";
  }
  return mixes_control_and_non_ascii(name)
             ? "has both control characters and non-ASCII ones, which libzip cannot handle"
             : "";
}

bool has_member(const InputFile& file, std::string_view ending) {
  try {
    const std::string first = first_zip_member(file);
    const auto keys = first.empty() || first.ends_with(".npy") ? std::vector<std::string>() : Archive(file).keys();
    return std::ranges::any_of(keys, [&](const std::string& key) { return key.ends_with(ending); }) &&
           std::ranges::none_of(keys, [](const std::string& key) { return key.ends_with(".npy"); });
  } catch (const Error&) {
    return false;  // It is read as an .npz, which reports this.
  }
}

Archive::Archive(const InputFile& file) : file_(&file) {
  zip_source_t* source = ZipSource::adopt(std::make_unique<FileSource>(file, &failure_, &last_read_));
  zip_error_t error;
  zip_error_init(&error);
  zip_.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
  if (!zip_) {
    zip_source_free(source);
    const std::string reason = zip_error_strerror(&error);
    zip_error_fini(&error);
    if (const auto name = failure_ ? std::nullopt : find_refused_name(file)) {
      fail("the name of its member " + in_quotes(*name) + " " + name_problem(*name) +
               "; load it with NumPy, and save it with that array renamed",
           ErrorCode::unsupported);
    }
    fail("its zip directory is truncated or damaged (" + reason + "); copy or download it again");
  }
  members_.resize(static_cast<std::size_t>(zip_get_num_entries(zip_.get(), 0)));

  for (std::size_t i = 0; i < members_.size(); ++i) {
    members_[i] = describe(i);
    if (!by_name_.emplace(members_[i].name, i).second) {
      fail("it has two members named " + in_quotes(members_[i].name) + "; save it again with one of them");
    }
  }
}

Member Archive::describe(std::size_t index) const {
  zip_stat_t status;
  // Strictly, as Python does: a name is in code page 437 unless it is flagged as UTF-8.
  if (zip_stat_index(zip_.get(), index, ZIP_FL_ENC_STRICT, &status) != 0) {
    fail("its zip directory is damaged (" + std::string(zip_strerror(zip_.get())) + ")");
  }
  // libzip would draw control characters as that page's symbols, where Python keeps them.
  const char* raw = zip_get_name(zip_.get(), index, ZIP_FL_ENC_RAW);
  Member member{raw != nullptr && is_ascii(raw) ? raw : status.name, static_cast<std::int64_t>(status.size),
                status.comp_method != ZIP_CM_STORE, status.mtime};
  member.crc = status.crc;
  const std::string subject = "its member " + in_quotes(member.name) + " ";
  if (status.encryption_method != ZIP_EM_NONE) {
    fail(subject + "is encrypted; unzip it with the password", ErrorCode::unsupported);
  }
  if (member.compressed && status.comp_method != ZIP_CM_DEFLATE) {
    fail(subject + "is compressed with " + method_name(status.comp_method) +
             ", and restride reads stored and deflated members; save it again with numpy.savez_compressed",
         ErrorCode::unsupported);
  }
  if (status.comp_size > static_cast<std::uint64_t>(file_->size()) ||
      status.size / (member.compressed ? max_deflate_ratio : 1) > status.comp_size) {
    fail(subject + "declares " + std::to_string(status.size) + " bytes, more than the file can hold");
  }
  std::uint32_t length = 0;
  if (const char* text = zip_file_get_comment(zip_.get(), index, &length, ZIP_FL_ENC_GUESS)) {
    member.comment.assign(text, length);
  }
  zip_file_get_external_attributes(zip_.get(), index, 0, &member.system, &member.attributes);
  return member;
}

std::string Archive::comment() const {
  int length = 0;
  const char* text = zip_get_archive_comment(zip_.get(), &length, ZIP_FL_ENC_GUESS);
  return text == nullptr ? "" : std::string(text, static_cast<std::size_t>(length));
}

std::optional<std::int64_t> Archive::offset_of(const std::string& key) {
  const Member& found = member(key);
  if (found.compressed || found.size == 0) {
    return found.compressed ? std::nullopt : std::optional<std::int64_t>(0);
  }
  // libzip does not tell, so it is watched as it reads the first byte.
  const std::unique_ptr<zip_file_t, ZipCloser> opened(zip_fopen_index(zip_.get(), by_name_.at(key), ZIP_FL_COMPRESSED));
  if (std::byte first{};
      !opened || zip_fread(opened.get(), &first, 1) != 1 || found.size > file_->size() - last_read_) {
    fail("its member " + in_quotes(key) + " is truncated or damaged; copy or download it again");
  }
  return last_read_;
}

void Archive::read(std::size_t member, std::int64_t offset, std::span<std::byte> buffer) {
  if (!open_ || member != open_index_ || offset < position_) {
    open_index_ = member;
    position_ = 0;
    open_.reset(zip_fopen_index(zip_.get(), member, 0));
    if (!open_) {
      fail_in_member(zip_strerror(zip_.get()));
    }
  }
  while (position_ < offset) {
    std::vector<std::byte> skipped(static_cast<std::size_t>(std::min(piece, offset - position_)));
    unpack(skipped);
  }
  unpack(buffer);
  if (position_ == members_[member].size) {
    // libzip compares the CRC when it meets the end.
    std::byte beyond{};
    if (const std::int64_t count = zip_fread(open_.get(), &beyond, 1); count != 0) {
      fail_in_member(count < 0 ? zip_file_strerror(open_.get()) : "it unpacks to more than its declared size");
    }
  }
}

std::vector<std::string> Archive::keys() const {
  std::vector<std::string> names;
  for (const auto& [name, index] : by_name_) {
    if (!name.ends_with('/')) {
      names.emplace_back(name);
    }
  }
  return names;
}

std::optional<std::int64_t> Archive::size_of(const std::string& key) const {
  const auto found = by_name_.find(key);
  return found == by_name_.end() ? std::nullopt : std::optional(members_[found->second].size);
}

void Archive::read_entry(const std::string& key, std::int64_t offset, std::span<std::byte> buffer) {
  check_entry(key, offset, std::ssize(buffer));
  read(by_name_.at(key), offset, buffer);
}

void Archive::unpack(std::span<std::byte> buffer) {
  while (!buffer.empty()) {
    // Short reads keep the bytes in the cache for the CRC, and within zlib's 32-bit counts.
    const std::int64_t count = zip_fread(open_.get(), buffer.data(), std::min<std::size_t>(buffer.size(), 4 * piece));
    if (count <= 0) {
      fail_in_member(count < 0 ? zip_file_strerror(open_.get()) : "it unpacks to less than its declared size");
    }
    position_ += count;
    buffer = buffer.subspan(static_cast<std::size_t>(count));
  }
}

void Archive::fail(const std::string& reason, ErrorCode code) const {
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  throw Error(code, "cannot read " + file_->path() + ": " + reason);
}

void Archive::fail_in_member(const std::string& reason) {
  open_.reset();
  fail("its member " + in_quotes(members_[open_index_].name) + " is damaged (" + reason +
       "); copy or download it again");
}

}  // namespace restride::files::zipped
