#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "files/io/output_file.hpp"
#include "files/preview/font.hpp"

namespace restride::files::preview {

using Colour = std::array<std::uint8_t, 3>;

inline constexpr int text_zoom = 2;
inline constexpr int character_width = (glyph_width + 1) * text_zoom;
inline constexpr int line_height = (glyph_height + 3) * text_zoom;

/// An RGB picture. It starts in a colour that is not grey, so that black and white images both stand out.
class Canvas {
 public:
  Canvas(int width, int height);

  [[nodiscard]] int width() const noexcept { return width_; }
  [[nodiscard]] int height() const noexcept { return height_; }
  [[nodiscard]] const std::vector<Colour>& pixels() const noexcept { return pixels_; }

  // What is drawn must lie within the canvas.
  void draw_square(int left, int top, int side, Colour colour);
  void draw_text(int left, int top, std::string_view text);
  void draw(int left, int top, const Canvas& other);

 private:
  int width_;
  int height_;
  std::vector<Colour> pixels_;
};

void write_png(const Canvas& canvas, OutputFile& file);

}  // namespace restride::files::preview
