#include "restride/axes.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "layout/message.hpp"

namespace restride {
namespace {

std::uint32_t bit_of(char letter) { return 1U << (letter - 'A'); }

std::uint32_t set_of(std::string_view letters) {
  std::uint32_t set = 0;
  for (const char letter : letters) {
    set |= bit_of(letter);
  }
  return set;
}

}  // namespace

Axes::Axes(std::string_view letters) {
  std::uint32_t seen = 0;
  for (const char given : letters) {
    const char letter = detail::capital(given);
    if (letter < 'A' || letter > 'Z') {
      fail(ErrorCode::invalid_argument, "axes \"", letters,
           "\": name each axis with one letter from A to Z, as in NCHW");
    }
    if ((std::exchange(seen, seen | bit_of(letter)) & bit_of(letter)) != 0) {
      fail(ErrorCode::invalid_argument, "axes \"", letters, "\": ", letter,
           " is repeated; each axis needs its own letter, and case is ignored");
    }
    if (rank_ == max_rank) {
      fail(ErrorCode::invalid_argument, "axes \"", letters, "\": there can be at most ", max_rank, " axes");
    }
    letters_[rank_++] = letter;
  }
}

int Axes::find(char letter) const noexcept {
  const char wanted = detail::capital(letter);
  for (int i = 0; i < rank_; ++i) {
    if (letters_[i] == wanted) {
      return i;
    }
  }
  return -1;
}

int Axes::position(char letter) const {
  const int found = find(letter);
  if (found < 0) {
    fail(ErrorCode::mismatch, "there is no axis ", letter, " in \"", letters(), '"');
  }
  return found;
}

bool Axes::is_permutation_of(const Axes& other) const noexcept {
  return *this == other || set_of(letters()) == set_of(other.letters());
}

Axes Axes::reversed() const noexcept {
  Axes result = *this;
  std::ranges::reverse_copy(letters(), result.letters_.begin());
  return result;
}

}  // namespace restride
