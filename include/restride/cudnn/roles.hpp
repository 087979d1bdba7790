#pragma once

#include "restride/axes.hpp"

namespace restride::cudnn {

/// Which letter plays which part.
struct Roles {
  char batch = 'N';
  char channel = 'C';
  char time = 'T';
  char beam = 'B';
  char filter_output = 'O';
  char filter_input = 'I';
  /// The spatial axes, in the order in which options list their values. If empty, they are the input's other axes: in
  /// the order D, H, W if they have only those letters, and otherwise in the order of its subscripts.
  Axes space{};
  /// The filter's letter for each of those. If empty, the same.
  Axes filter_space{};
  /// In attention: the heads, and the keys' time in a bias, where `time` is that of the queries.
  char head = 'H';
  char key_time = 'K';
};

}  // namespace restride::cudnn
