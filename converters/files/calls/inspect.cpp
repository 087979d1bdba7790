#include <algorithm>

#include "files/calls/arguments.hpp"
#include "files/formats/opened.hpp"

namespace restride::files {

FileHeader inspect(const std::string& path, const InspectOptions& options) {
  const Speaking speaking(options.spelling);
  const auto [store, format, reader] = open_input(path, read_options(options));
  const Contents& contents = reader->contents();
  FileHeader header{.format = std::string(format->name),
                    .version = contents.format_version,
                    .writer = contents.column_major_writer,
                    .also_holds = contents.described,
                    .warnings = contents.notes};
  std::ranges::copy(contents.native_extras, std::back_inserter(header.also_holds));
  for (const std::string& key : store->keys()) {
    header.bytes += store->size_of(key).value_or(0);
  }
  for (const auto* extras : {&contents.unread, &contents.extras}) {
    for (const std::string& extra : *extras) {
      header.warnings.push_back("the file also holds " + extra);
    }
  }
  header.arrays.reserve(contents.arrays.size());
  for (std::size_t i = 0; i < contents.arrays.size(); ++i) {
    header.arrays.push_back(header_of(contents.arrays[i]));
    if (options.attributes) {
      header.arrays.back().attributes = reader->attributes(i);
    }
  }
  if (options.attributes) {
    header.attributes = reader->attributes(std::nullopt);
  }
  return header;
}

}  // namespace restride::files
