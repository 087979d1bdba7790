#include "files/formats/safetensors/index.hpp"

#include <set>

namespace restride::files::safetensors {

bool is_index(const InputFile& file) {
  const std::string head = file.peek(0, std::int64_t{1} << 16);
  const std::size_t start = head.find_first_not_of(" \t\r\n", head.starts_with("\xef\xbb\xbf") ? 3 : 0);
  // Text that only nearly is an index counts too, so that the message can say where its JSON goes wrong.
  return start != std::string::npos && head.find('\0') == std::string::npos &&
         (head.find("\"weight_map\"") != std::string::npos ||
          (head[start] == '{' && file.path().ends_with(".index.json")));
}

Index read_index(const InputFile& file) {
  if (file.size() > max_header_bytes) {
    throw Error(ErrorCode::unsupported, "it has " + std::to_string(file.size()) +
                                            " bytes, and the limit for an index is " +
                                            std::to_string(max_header_bytes));
  }
  return parse_index(file.peek(0, file.size()));
}

void add_shards(const InputFile& index_file, const Index& index, Contents& contents,
                const std::function<void(const InputFile&)>& add_shard) {
  std::set<std::string> names;
  for (const auto& [tensor, shard] : index.shard_of) {
    names.insert(shard);
  }
  std::map<std::string, std::string> found;
  std::vector<std::string> unlisted;
  for (const std::string& name : names) {
    const InputFile& file = index_file.sibling(name);
    const std::size_t first = contents.arrays.size();
    naming_errors(printable(file.path()), [&] { add_shard(file); });
    for (const ArrayInfo& array : std::span(contents.arrays).subspan(first)) {
      if (const auto [other, is_new] = found.emplace(array.name, name); !is_new) {
        throw Error(ErrorCode::bad_file, "the tensor " + in_quotes(array.name) + " is in both " +
                                             in_quotes(other->second) + " and " + in_quotes(name));
      }
      if (!index.shard_of.contains(array.name)) {
        unlisted.push_back(array.name);
      }
    }
  }
  // A writer replaces the index before any shard that it lists, so the open shards are all of one checkpoint.
  if (!index_file.is_same_file(index_file.path())) {
    throw Error(ErrorCode::io, "it was replaced while its shards were being opened; try again");
  }
  for (const auto& [tensor, shard] : index.shard_of) {
    if (const auto place = found.find(tensor); place == found.end() || place->second != shard) {
      throw Error(ErrorCode::bad_file, "it lists " + in_quotes(tensor) + " in " + in_quotes(shard) +
                                           ", which has no such tensor; take the index and shards of one checkpoint");
    }
  }
  if (!unlisted.empty()) {
    contents.notes.push_back("the shards hold tensors that the index does not list, and they are read too: " +
                             short_list(unlisted));
  }
}

}  // namespace restride::files::safetensors
