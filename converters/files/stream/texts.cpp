#include "files/stream/texts.hpp"

#include <algorithm>
#include <cstring>

namespace restride::files {

TextReader::TextReader(Reader& stored) : stored_(&stored) {
  for (std::size_t i = 0; i < stored.contents().arrays.size(); ++i) {
    const auto texts = stored.contents().arrays[i].immovable.empty() ? std::nullopt : stored.texts(i);
    if (!texts) {
      continue;
    }
    ArrayInfo& array = (changed_ ? *changed_ : changed_.emplace(stored.contents())).arrays[i];
    std::int64_t size = 1;
    for (const std::string& text : *texts) {
      size = std::max(size, std::ssize(text));
    }
    if (size * std::ssize(*texts) > max_text_bytes) {
      continue;
    }
    std::string& padded = held_[i];
    for (const std::string& text : *texts) {
      padded.append(text).append(size - text.size(), '\0');
    }
    array.element = text_element(size);
    array.immovable.clear();
  }
}

void TextReader::read(std::size_t array, const Box& box, std::span<std::byte> buffer) {
  if (!held_.contains(array)) {
    stored_->read(array, box, buffer);
    return;
  }
  const ArrayInfo& info = contents().arrays[array];
  for_each_run(info.shape, box, [&](std::int64_t first, std::int64_t count) {
    const auto size = static_cast<std::size_t>(count * info.element.size);
    std::memcpy(buffer.data(), &held_[array][first * info.element.size], size);
    buffer = buffer.subspan(size);
  });
}

}  // namespace restride::files
