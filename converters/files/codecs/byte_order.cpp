#include "files/codecs/byte_order.hpp"

#include <algorithm>
#include <cstring>

namespace restride::files {
namespace {

template <class Word, class Swap>
void swap_words(std::span<std::byte> bytes, Swap swap) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Word)) {
    Word word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    word = swap(word);
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

}  // namespace

void swap_byte_order(std::int64_t unit, std::span<std::byte> words) {
  if (unit == 2) {
    swap_words<std::uint16_t>(words, [](std::uint16_t word) { return __builtin_bswap16(word); });
  } else if (unit == 4) {
    swap_words<std::uint32_t>(words, [](std::uint32_t word) { return __builtin_bswap32(word); });
  } else if (unit == 8) {
    swap_words<std::uint64_t>(words, [](std::uint64_t word) { return __builtin_bswap64(word); });
  } else {
    for (auto at = words.begin(); at != words.end(); at += unit) {
      std::reverse(at, at + unit);
    }
  }
}

}  // namespace restride::files
