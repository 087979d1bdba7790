#pragma once

#include <string>
#include <vector>

#include "files/model/box.hpp"

namespace restride::files::preview {

/// A name for each axis of a shape. H runs down a picture, W across, and C (or else I) through its channels. Any other
/// axis counts images.
struct Reading {
  std::string axes;
  Extents shape;

  [[nodiscard]] char channel_axis() const { return axes.find('C') == std::string::npos ? 'I' : 'C'; }
  /// 1 for an axis that it lacks.
  [[nodiscard]] std::int64_t extent(char axis) const {
    const std::size_t position = axes.find(axis);
    return position == std::string::npos ? 1 : shape[position];
  }
};

/// The readings worth showing for a shape whose axes nobody has named: at least two for a rank from 2 to 5, and
/// otherwise none.
[[nodiscard]] std::vector<Reading> plausible_readings(const Extents& shape);

}  // namespace restride::files::preview
