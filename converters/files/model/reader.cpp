#include "files/model/reader.hpp"

namespace restride::files {

void ReadOptions::check_chunk(std::size_t bytes) const {
  if (std::cmp_greater(bytes, largest_chunk)) {
    throw Error(ErrorCode::out_of_memory, "its chunks of " + std::to_string(bytes) +
                                              " bytes can only be decoded whole; make " + option("memory") +
                                              " at least " + std::to_string((bytes >> 20U) + 1) + "M");
  }
}

std::vector<std::string> describe_attributes(Reader& reader, bool (*held)(const Attribute&),
                                             const std::function<Attributes(std::size_t)>& of_array) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& owner, const Attributes& attributes) {
    for (const Attribute& attribute : attributes) {
      if (held == nullptr || !held(attribute)) {
        names.push_back(in_quotes(owner + "@" + attribute.name));
      }
    }
  };
  add("/", reader.attributes(std::nullopt));
  for (const std::string& group : reader.contents().groups) {
    add(group, reader.group_attributes(group));
  }
  for (std::size_t i = 0; i < reader.contents().arrays.size(); ++i) {
    add(reader.contents().arrays[i].name, of_array ? of_array(i) : reader.attributes(i));
  }
  return names.empty() ? names : std::vector{"attributes (" + short_list(names) + ")"};
}

}  // namespace restride::files
