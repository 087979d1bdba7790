#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cudnn/describe/dimensions.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {

/// One length for each of `sequences`, from the option `name`. If that is empty, all have `steps`. Throws unless each
/// is from 1 to `steps`.
inline std::vector<int> sequence_lengths(std::string_view name, const std::vector<std::int64_t>& given,
                                         std::int64_t sequences, std::int64_t steps) {
  if (!given.empty() && std::ssize(given) != sequences) {
    fail(ErrorCode::mismatch, "there are ", given.size(), ' ', name, " for ", sequences, " sequences");
  }
  for (const std::int64_t length : given) {
    if (length < 1 || length > steps) {
      fail(ErrorCode::out_of_range, "a sequence has the length ", length, " in ", name, ", but must have from 1 to ",
           steps, " steps");
    }
  }
  return narrow(given.empty() ? std::vector(sequences, steps) : given);
}

}  // namespace restride::cudnn
