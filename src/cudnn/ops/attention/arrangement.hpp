#pragma once

#include <array>
#include <vector>

#include "restride/layout.hpp"

namespace restride::cudnn {

/// The position of each of a sequence's axes, as attention declares them.
struct SequenceAxis {
  static constexpr int batch = 0;
  static constexpr int beam = 1;
  static constexpr int time = 2;
  static constexpr int channel = 3;
};

/// One way to store all the sequences of a call.
struct Arrangement {
  /// Those that cuDNN takes with these keys. It refuses keys with beams, so then every beam goes in as a sample of its
  /// own, for which the two axes must be neighbours.
  [[nodiscard]] static std::vector<Arrangement> all_for(const Layout& k);

  [[nodiscard]] Order order(const Axes& axes) const;
  /// A sequence's extents, by position, as cuDNN is told them.
  [[nodiscard]] std::vector<int> extents(const Layout& sequence) const;
  /// Its lengths in cuDNN's order, from a list in which the beam is fastest.
  [[nodiscard]] std::vector<int> lengths(const Layout& sequence, const std::vector<int>& listed) const;

  std::array<int, 4> positions;  ///< Slowest first.
  bool merges_beams;
};

}  // namespace restride::cudnn
