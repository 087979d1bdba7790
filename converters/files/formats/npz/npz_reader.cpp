#include "files/formats/npz/npz_reader.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "files/formats/npy/header.hpp"
#include "files/formats/npy/void_types.hpp"
#include "files/io/messages.hpp"

namespace restride::files::npz {

NpzReader::NpzReader(const InputFile& file, const ReadOptions& options) : archive_(file) {
  const std::vector<zipped::Member>& members = archive_.members();
  contents_.arrays.reserve(members.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    naming_errors("the member " + in_quotes(members[i].name) + " of " + file.path(), [&] { add_member(i); });
  }
  std::unordered_set<std::string_view> names;
  for (const ArrayInfo& array : contents_.arrays) {
    if (!names.insert(array.name).second) {
      throw Error(ErrorCode::bad_file, "it has two arrays named " + in_quotes(array.name) +
                                           ", with and without .npy; save it again with one of them");
    }
  }
  describe_others();
  npy::name_void_types(contents_.arrays, options.dtype);
}

void NpzReader::add_member(std::size_t index) {
  const zipped::Member& member = archive_.members()[index];
  const auto read = [&](std::int64_t offset, std::int64_t count) {
    std::string bytes(static_cast<std::size_t>(count), '\0');
    archive_.read(index, offset, std::as_writable_bytes(std::span(bytes)));
    return bytes;
  };
  // One read serves the signature and an ordinary header, so that the member is not opened twice.
  const std::string head = read(0, std::min<std::int64_t>(member.size, 128));
  if (!head.starts_with(npy::magic)) {
    others_.push_back(index);
    return;
  }
  const auto read_from_head = [&](std::int64_t offset, std::int64_t count) {
    return offset + count > std::ssize(head)
               ? read(offset, count)
               : head.substr(static_cast<std::size_t>(offset), static_cast<std::size_t>(count));
  };
  npy::Header header = npy::read_header({member.size, read_from_head});
  const std::int64_t end = header.data_offset + header.array.bytes();
  if (end < member.size) {
    contents_.extras.push_back(std::to_string(member.size - end) + " trailing bytes in " + in_quotes(member.name));
  }
  header.array.name = member.name;
  if (member.name.ends_with(array_suffix)) {
    header.array.name.resize(member.name.size() - array_suffix.size());
  }
  places_.push_back({index, header.data_offset, end});
  contents_.arrays.push_back(std::move(header.array));
}

void NpzReader::describe_others() {
  std::vector<std::string> names;
  for (const std::size_t index : others_) {
    names.push_back(archive_.members()[index].name);
  }
  if (places_.empty() && !names.empty()) {
    throw Error(ErrorCode::unsupported,
                "it is a zip archive without .npy arrays; unzip it, and convert what it holds: " + short_list(names));
  }
  if (!names.empty()) {
    contents_.native_extras.push_back("members that are not arrays (" + short_list(names) + ")");
  }
  const auto has_comment = [](const zipped::Member& member) { return !member.comment.empty(); };
  if (!archive_.comment().empty() || std::ranges::any_of(archive_.members(), has_comment)) {
    contents_.native_extras.emplace_back("zip comments");
  }
}

void NpzReader::read_bytes(std::size_t array, std::int64_t offset, std::span<std::byte> buffer) {
  const Place& place = places_[array];
  archive_.read(place.member, place.start + offset, buffer);
  const std::int64_t size = archive_.members()[place.member].size;
  if (place.start + offset + std::ssize(buffer) == place.end && place.end < size) {
    // The CRC covers the trailing bytes too.
    archive_.read(place.member, size, {});
  }
}

}  // namespace restride::files::npz
