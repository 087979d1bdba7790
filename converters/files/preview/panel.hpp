#pragma once

#include <string>

#include "files/model/reader.hpp"
#include "files/preview/canvas.hpp"
#include "files/preview/readings.hpp"

namespace restride::files::preview {

struct Panel {
  Canvas canvas;
  std::string label;  ///< What is written on it, as one line.
};

/// The first images of a numeric array that is not empty, in a labelled grid of about `side` pixels each way.
[[nodiscard]] Panel draw_panel(Reader& reader, std::size_t array, const Reading& reading, int side);

}  // namespace restride::files::preview
