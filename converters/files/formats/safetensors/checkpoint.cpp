#include "files/formats/safetensors/checkpoint.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "files/formats/foreign_formats.hpp"
#include "files/formats/safetensors/index.hpp"
#include "files/formats/safetensors/types.hpp"
#include "files/io/messages.hpp"
#include "files/model/layout_record.hpp"

namespace restride::files::safetensors {
namespace {

Error truncated(const std::string& part, std::int64_t needed, std::int64_t present) {
  return {ErrorCode::bad_file, "it is truncated: " + part + " " + std::to_string(needed) + " bytes, and the file has " +
                                   std::to_string(present) + "; copy or download it again"};
}

std::int64_t header_length(const InputFile& file) {
  if (!starts_with_header(file)) {
    const auto foreign = foreign_format(file);
    throw Error(ErrorCode::bad_file,
                foreign ? "it is " + std::string(foreign->name) + ", not safetensors; " + foreign->advice
                        : "it is not a safetensors file; copy or download it again");
  }
  const std::string start = file.peek(0, length_bytes);
  std::uint64_t length = 0;
  for (std::size_t i = 0; i < start.size(); ++i) {
    length |= std::uint64_t{static_cast<unsigned char>(start[i])} << (8 * i);
  }
  if (length > max_header_bytes) {
    throw Error(ErrorCode::bad_file, "its header claims " + std::to_string(length) +
                                         " bytes, and the format's limit is " + std::to_string(max_header_bytes));
  }
  if (std::cmp_greater(length + length_bytes, file.size())) {
    throw truncated("its header needs", static_cast<std::int64_t>(length) + length_bytes, file.size());
  }
  return static_cast<std::int64_t>(length);
}

/// The tensors must cover the data exactly.
void check_coverage(const std::vector<Entry>& entries, std::int64_t present) {
  std::vector<const Entry*> sorted(entries.size());
  std::ranges::transform(entries, sorted.begin(), [](const Entry& entry) { return &entry; });
  std::ranges::sort(sorted, [](const Entry* a, const Entry* b) { return a->offsets < b->offsets; });
  std::int64_t end = 0;
  for (const Entry* entry : sorted) {
    if (entry->offsets[0] != end) {
      throw Error(ErrorCode::bad_file, "its tensor " + in_quotes(entry->name) + " starts at " +
                                           std::to_string(entry->offsets[0]) + " rather than " + std::to_string(end) +
                                           ", and the format allows no " +
                                           (entry->offsets[0] < end ? "overlap" : "hole"));
    }
    end = entry->offsets[1];
  }
  if (end > present) {
    throw truncated("after the header its tensors need", end, present);
  }
  if (end < present) {
    throw Error(ErrorCode::bad_file, "it has " + std::to_string(present - end) +
                                         " trailing bytes after its last tensor, which the format forbids");
  }
}

ArrayInfo describe(const Entry& entry, Metadata& metadata) {
  const Type& type = *naming(entry.name, [&] { return &type_of_code(entry.dtype); });
  ArrayInfo array{.name = entry.name, .element = element_type(type), .shape = entry.shape};
  if (const std::int64_t bytes = stored_bytes(type, array); bytes != entry.offsets[1] - entry.offsets[0]) {
    throw Error(ErrorCode::bad_file, "its tensor " + in_quotes(entry.name) + ", " + entry.dtype + " " +
                                         shape_text(entry.shape) + ", needs " + std::to_string(bytes) +
                                         " bytes, and its data_offsets are " + shape_text(entry.offsets));
  }
  if (type.bits < 8) {
    array.immovable = "has packed " + std::to_string(type.bits) + "-bit elements";
  }
  if (const auto record = metadata.extract(record_key(entry.name))) {
    array.layout = decode_layout(record.mapped(), array);
  }
  return array;
}

}  // namespace

bool starts_with_header(const InputFile& file) {
  const std::string head = file.peek(0, 256);
  const std::size_t brace = head.find_first_not_of(" \t\r\n", length_bytes);
  // No valid length has its upper half set, but the name earns such a file a precise message.
  return brace != std::string::npos && head[brace] == '{' &&
         (head.find_first_not_of('\0', 4) >= length_bytes || file.path().ends_with(".safetensors"));
}

Checkpoint::Checkpoint(const InputFile& file, std::optional<Index> index) : index_(std::move(index)) {
  std::set<std::string> keys;
  if (index_) {
    add_shards(file, *index_, contents_, [&](const InputFile& shard) { add_shard(shard); });
    keys.insert(index_->other_fields.begin(), index_->other_fields.end());
  } else {
    add_shard(file);
  }
  bool is_default = std::ranges::any_of(contents_.arrays, [](const ArrayInfo& array) { return !array.layout.empty(); });
  for (const Shard& shard : shards_) {
    for (const auto& [key, value] : shard.metadata) {
      keys.insert(key);
      is_default = is_default && value == default_format;
    }
  }
  // What only came with the records is no loss.
  if (is_default && keys == std::set<std::string>{format_key}) {
    keys.clear();
  }
  if (!keys.empty()) {
    contents_.native_extras.push_back("metadata (" + short_list({keys.begin(), keys.end()}) + ")");
  }
}

void Checkpoint::add_shard(const InputFile& file) {
  const std::int64_t length = header_length(file);
  Header header = parse_header(file.peek(length_bytes, length));
  const std::int64_t data_offset = length_bytes + length;
  if (shards_.empty()) {
    contents_.arrays.reserve(header.entries.size());
  }
  for (const Entry& entry : header.entries) {
    contents_.arrays.push_back(describe(entry, header.metadata));
  }
  check_coverage(header.entries, file.size() - data_offset);
  for (const Entry& entry : header.entries) {
    places_.push_back({shards_.size(), data_offset + entry.offsets[0]});
  }
  shards_.push_back({&file, std::move(header.metadata)});
}

std::vector<Attribute> Checkpoint::attributes(std::optional<std::size_t> array) {
  Metadata all;
  for (std::size_t i = 0; !array && i < shards_.size(); ++i) {
    all.insert(shards_[i].metadata.begin(), shards_[i].metadata.end());
  }
  std::vector<Attribute> result;
  for (const auto& [key, value] : all) {
    result.push_back({.name = key});
    if (value.size() <= max_attribute_bytes) {
      result.back().values = std::vector{value};
    }
  }
  return result;
}

void Checkpoint::read_bytes(std::size_t array, std::int64_t offset, std::span<std::byte> buffer) {
  const Place& place = places_[array];
  shards_[place.shard].file->read(place.offset + offset, buffer);
}

std::string record_key(const std::string& tensor) { return std::string(layout_key) + ":" + tensor; }

}  // namespace restride::files::safetensors
