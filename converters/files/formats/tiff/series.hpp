#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "files/model/attributes.hpp"
#include "files/model/reader.hpp"

// How the pages of a file make up arrays, by what their descriptions say. Errors are about "it".
namespace restride::files::tiff {

/// What the pages of one array have in common.
struct Plane {
  std::int64_t height = 1;
  std::int64_t width = 1;
  std::int64_t samples = 1;
  bool is_planar = false;  ///< Whether each sample has its own strips or tiles.
  bool is_tiled = false;
  /// The extents of a strip or a tile.
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  int bits = 8;
  int sample_format = 1;
  int compression = 1;
  int photometric = 1;
  std::int64_t depth = 1;  ///< The slices of a page that is a volume.

  friend auto operator<=>(const Plane&, const Plane&) = default;
};

struct Page {
  std::uint64_t directory = 0;  ///< Its offset.
  Plane plane{};
  bool is_reduced = false;  ///< A thumbnail, a mask, or a level of a pyramid.
  std::string description{};
  /// Pixels in a unit, or 0.
  double x_resolution = 0;
  double y_resolution = 0;
};

struct Series {
  std::string name{};
  Extents shape{};
  std::vector<std::string> dimensions{};
  Plane plane{};
  /// The axes that lie within a page, or -1. The others count pages, with the last fastest.
  int y = -1;
  int x = -1;
  int s = -1;
  /// The directory of each page, or 0 for one that is absent.
  std::vector<std::uint64_t> pages{};
  /// Whether only the first page has a directory, and the planes of the others follow its own.
  bool is_one_run = false;
  Attributes attributes{};
  std::string immovable{};
  bool assumes_dimensions = false;  ///< As in `ArrayInfo`.

  /// From the axes that count pages, of which those of extent 1 are left out, and those of `plane`.
  void set_axes(std::string_view letters, const Extents& extents);
};

/// Sets the version, the notes and the extras of `contents`. `name` is the file's own.
[[nodiscard]] std::vector<Series> find_series(const std::vector<Page>& pages, const std::string& name,
                                              Contents& contents);

/// Empty unless the first page has OME-XML with an image.
[[nodiscard]] std::vector<Series> ome_series(const std::vector<Page>& pages, const std::string& name,
                                             Contents& contents);

// The descriptions that the writer chooses from. `letters` are small, one for each axis of `array`.

/// Throws `unsupported` if OME has no such axes or type.
[[nodiscard]] std::string ome_description(const ArrayInfo& array, const std::string& letters,
                                          const Attributes& attributes);
/// Empty if ImageJ has no such axes or type, or would drop an axis.
[[nodiscard]] std::string imagej_description(const ArrayInfo& array, const std::string& letters,
                                             const Attributes& attributes);
/// As tifffile writes it, for any shape.
[[nodiscard]] std::string shaped_description(const ArrayInfo& array, const Attributes& attributes);

}  // namespace restride::files::tiff
