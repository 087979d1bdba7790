#include <algorithm>
#include <cstring>
#include <set>

#include "files/codecs/byte_order.hpp"
#include "files/formats/tiff/handle.hpp"
#include "files/formats/tiff/series.hpp"
#include "files/formats/tiff/tiff_format.hpp"
#include "files/stream/chunks.hpp"

namespace restride::files::tiff {
namespace {

/// Tags that say what the pixels mean, and that no output keeps.
constexpr std::array<std::pair<std::uint32_t, const char*>, 8> other_tags{{{TIFFTAG_COLORMAP, "colour map"},
                                                                           {TIFFTAG_SUBIFD, "reduced copies"},
                                                                           {33550, "GeoTIFF pixel scale"},
                                                                           {33922, "GeoTIFF tie points"},
                                                                           {34264, "GeoTIFF transformation"},
                                                                           {34735, "GeoTIFF keys"},
                                                                           {42113, "GDAL's value for missing data"},
                                                                           {50839, "ImageJ's labels and colours"}}};

/// Adds what this page says of its pixels beyond their values.
void note_meanings(Handle& handle, std::set<std::string>& meanings) {
  for (const auto& [tag, name] : other_tags) {
    std::array<void*, 3> values{};
    if (TIFFFindField(handle, tag, TIFF_ANY) != nullptr &&
        TIFFGetField(handle, tag, values.data(), &values[1], &values[2]) == 1) {
      meanings.emplace(name);
    }
  }
  std::uint16_t colours = PHOTOMETRIC_MINISBLACK;
  TIFFGetField(handle, TIFFTAG_PHOTOMETRIC, &colours);
  const bool is_jpeg = handle.get<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG;
  if (colours == PHOTOMETRIC_MINISWHITE ||
      (colours > PHOTOMETRIC_PALETTE && (colours != PHOTOMETRIC_YCBCR || !is_jpeg))) {
    const std::string name = colours == PHOTOMETRIC_MINISWHITE  ? "white is zero"
                             : colours == PHOTOMETRIC_SEPARATED ? "CMYK"
                             : colours == PHOTOMETRIC_YCBCR     ? "YCbCr"
                                                                : std::to_string(colours);
    meanings.insert("photometric interpretation (" + name + ")");
  }
  std::uint16_t count = 0;
  if (const std::uint16_t* kinds = nullptr;
      TIFFGetField(handle, TIFFTAG_EXTRASAMPLES, &count, &kinds) == 1 &&
      std::any_of(kinds, kinds + count, [](std::uint16_t kind) { return kind != EXTRASAMPLE_UNSPECIFIED; })) {
    meanings.emplace("mark of a sample as alpha");
  }
  if (handle.get<std::uint16_t>(TIFFTAG_ORIENTATION) > ORIENTATION_TOPLEFT) {
    meanings.emplace("orientation");
  }
}

/// Gives each bit a byte, in place. Each of the `rows` starts with a new byte.
void unpack_bits(std::span<std::byte> room, std::int64_t rows, std::int64_t length) {
  for (std::int64_t row = rows - 1; row >= 0; --row) {
    for (std::int64_t bit = length - 1; bit >= 0; --bit) {
      room[row * length + bit] = room[row * ((length + 7) / 8) + bit / 8] >> (7 - bit % 8) & std::byte{1};
    }
  }
}

/// The library then gives JPEG's colours as RGB, with none subsampled.
void prepare(Handle& handle) {
  if (handle.get<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
      TIFFIsCODECConfigured(COMPRESSION_JPEG) != 0) {
    handle.set(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
}

Page page_of(Handle& handle, bool is_first) {
  const auto small = [&](std::uint32_t tag) { return int{handle.get<std::uint16_t>(tag)}; };
  const auto large = [&](std::uint32_t tag) { return std::max<std::int64_t>(handle.get<std::uint32_t>(tag), 1); };
  Page page{.directory = TIFFCurrentDirOffset(handle),
            .is_reduced = (handle.get<std::uint32_t>(TIFFTAG_SUBFILETYPE) & 5U) != 0};
  Plane& plane = page.plane = {.height = large(TIFFTAG_IMAGELENGTH),
                               .width = large(TIFFTAG_IMAGEWIDTH),
                               .samples = std::max(small(TIFFTAG_SAMPLESPERPIXEL), 1),
                               .is_tiled = TIFFIsTiled(handle) != 0,
                               .bits = small(TIFFTAG_BITSPERSAMPLE),
                               .sample_format = small(TIFFTAG_SAMPLEFORMAT),
                               .compression = small(TIFFTAG_COMPRESSION),
                               .photometric = small(TIFFTAG_PHOTOMETRIC),
                               .depth = large(TIFFTAG_IMAGEDEPTH)};
  plane.is_planar = plane.samples > 1 && small(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  plane.rows = plane.is_tiled ? large(TIFFTAG_TILELENGTH) : std::min(large(TIFFTAG_ROWSPERSTRIP), plane.height);
  plane.columns = plane.is_tiled ? large(TIFFTAG_TILEWIDTH) : plane.width;
  if (std::array<std::uint16_t, 2> steps{1, 1}; plane.photometric == PHOTOMETRIC_YCBCR) {
    TIFFGetFieldDefaulted(handle, TIFFTAG_YCBCRSUBSAMPLING, steps.data(), &steps[1]);
    plane.photometric =
        plane.compression == COMPRESSION_JPEG || steps[0] * steps[1] == 1 ? PHOTOMETRIC_RGB : PHOTOMETRIC_YCBCR;
  }
  if (const char* text = nullptr;
      TIFFGetField(handle, TIFFTAG_IMAGEDESCRIPTION, &text) == 1 && text != nullptr &&
      (is_first || std::strstr(text, "\"shape\"") != nullptr || std::string_view(text).starts_with("shape="))) {
    page.description = text;
  }
  page.x_resolution = handle.get<float>(TIFFTAG_XRESOLUTION);
  page.y_resolution = handle.get<float>(TIFFTAG_YRESOLUTION);
  return page;
}

ArrayInfo array_of(const Series& series) {
  const Plane& plane = series.plane;
  ArrayInfo array{.name = series.name,
                  .element = element_of(DType::opaque(1)),
                  .shape = series.shape,
                  .immovable = series.immovable,
                  .dimensions = series.dimensions,
                  .assumes_dimensions = series.assumes_dimensions};
  const TypeKind kind = plane.sample_format == SAMPLEFORMAT_INT             ? TypeKind::signed_integer
                        : plane.sample_format == SAMPLEFORMAT_IEEEFP        ? TypeKind::floating
                        : plane.sample_format == SAMPLEFORMAT_COMPLEXIEEEFP ? TypeKind::complex
                                                                            : TypeKind::unsigned_integer;
  try {
    array.element = element_of(
        plane.bits == 1 && !series.is_one_run
            ? dtype_of<bool>()
            : DType(kind, plane.bits % 8 == 0 && plane.sample_format != SAMPLEFORMAT_COMPLEXINT ? plane.bits / 8 : 0));
  } catch (const Error&) {
    array.immovable = "has samples of " + std::to_string(plane.bits) + " bits in TIFF's format " +
                      std::to_string(plane.sample_format) + ", which restride does not unpack";
  }
  if (plane.photometric == PHOTOMETRIC_YCBCR) {
    array.immovable = "has subsampled YCbCr colours, which restride does not unpack";
  }
  if (plane.depth > 1) {
    array.immovable = "has pages that are volumes of " + std::to_string(plane.depth) +
                      " slices (ImageDepth), which restride does not unpack";
  }
  const TIFFCodec* codec = TIFFFindCODEC(static_cast<std::uint16_t>(plane.compression));
  const std::string name = codec != nullptr ? codec->name : std::to_string(plane.compression);
  if (TIFFIsCODECConfigured(static_cast<std::uint16_t>(plane.compression)) == 0) {
    array.immovable = "needs the TIFF compression " + name + ", which this libtiff lacks";
  }
  if (plane.compression != COMPRESSION_NONE) {
    // Strips make poor chunks for other formats, so only the compression is passed on.
    const Codec nearest = Codec::usual(plane.compression == COMPRESSION_ZSTD ? Codec::Kind::zstd : Codec::Kind::gzip);
    array.chunking = std::make_shared<const Chunking>(Chunking{
        .codecs = {name}, .compressor = nearest.missing() == nullptr ? nearest : Codec::usual(Codec::Kind::gzip)});
  }
  static_cast<void>(array.bytes());
  static_cast<void>(checked_bytes(64, std::array{plane.rows, plane.columns, plane.samples}));
  return array;
}

class TiffReader final : public Reader {
 public:
  TiffReader(const InputFile& file, const ReadOptions& options) : file_(&file), options_(options) {
    Handle handle(file);
    contents_.format_version = TIFFIsBigTIFF(handle) != 0 ? "BigTIFF" : "6.0";
    std::set<std::string> meanings;
    note_meanings(handle, meanings);
    std::vector<Page> pages{page_of(handle, true)};
    for (handle.check(true); TIFFReadDirectory(handle) == 1; handle.check(true)) {
      if (!pages.emplace_back(page_of(handle, false)).is_reduced) {
        note_meanings(handle, meanings);
      }
    }
    contents_.extras.assign(meanings.begin(), meanings.end());
    handle.check(!handle.has_failed());
    series_ = find_series(pages, name_of(file.path()), contents_);
    for (const Series& series : series_) {
      const ArrayInfo& array = contents_.arrays.emplace_back(array_of(series));
      if (array.immovable.empty() && series.plane.compression == COMPRESSION_NONE && !series.plane.is_tiled &&
          std::ranges::count(series.pages, 0) == 0 && array.bytes() / (series.plane.bits == 1 ? 8 : 1) > file.size()) {
        throw Error(ErrorCode::bad_file, "it is truncated: " + array.element.name + " " + shape_text(array.shape) +
                                             " needs " + std::to_string(array.bytes()) +
                                             " bytes; copy or download it again");
      }
    }
    contents_.described = describe_attributes(*this);
  }

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }
  [[nodiscard]] Access access(std::size_t array) const override { return grid_of(array).access(options_); }
  [[nodiscard]] Attributes attributes(std::optional<std::size_t> array) override {
    return array ? series_[*array].attributes : Attributes();
  }

  void read(std::size_t array, const Box& box, std::span<std::byte> buffer) override {
    naming_errors(file_->path(), [&] {
      if (!chunks_ || current_ != array) {
        const ChunkGrid grid = grid_of(array);
        chunks_.reset();
        options_.check_chunk(grid.chunk_bytes());
        handles_.resize(static_cast<std::size_t>(grid.workers(options_)));
        current_ = array;
        chunks_.emplace(grid, options_,
                        [this, size = grid.chunk_bytes()](const Extents& corner, Coder& coder, int worker) {
                          return fetch(corner, coder.room(size), worker);
                        });
      }
      chunks_->read(box, buffer);
    });
  }

 private:
  [[nodiscard]] ChunkGrid grid_of(std::size_t array) const {
    const Series& series = series_[array];
    const Plane& plane = series.plane;
    ChunkGrid grid{{series.shape, Extents(series.shape.size(), 1)},
                   contents_.arrays[array].element.size,
                   {},
                   Extents(series.shape.size())};
    const std::int64_t samples = plane.is_planar ? 1 : plane.samples;
    for (const auto& [axis, extent, stride] : {std::tuple{series.y, plane.rows, plane.columns * samples},
                                               {series.x, plane.columns, samples},
                                               {series.s, samples, 1}}) {
      if (axis >= 0) {
        grid.tile[axis] = extent;
        grid.strides[axis] = stride;
      }
    }
    // A tile is larger than a page of one row or column, whose axis the shape may lack.
    grid.spare = plane.rows * plane.columns * samples - product(grid.tile);
    return grid;
  }

  std::optional<ByteView> fetch(const Extents& corner, std::span<std::byte> room, int worker) {
    const Series& series = series_[current_];
    const Plane& plane = series.plane;
    const auto at = [&](int axis) { return axis < 0 ? 0 : corner[axis]; };
    std::int64_t page = 0;
    for (int axis = 0; axis < std::ssize(corner); ++axis) {
      page = axis == series.y || axis == series.x || axis == series.s ? page : page * series.shape[axis] + corner[axis];
    }
    const std::uint64_t directory = series.pages[series.is_one_run ? 0 : page];
    if (directory == 0) {
      return std::nullopt;
    }
    Handle& handle = handles_[worker] ? *handles_[worker] : *(handles_[worker] = std::make_unique<Handle>(*file_));
    if (TIFFCurrentDirOffset(handle) != directory) {
      handle.check(TIFFSetSubDirectory(handle, directory) == 1);
    }
    prepare(handle);
    const std::int64_t row_bytes = std::ssize(room) / plane.rows;
    const std::int64_t rows = plane.is_tiled ? plane.rows : std::min(plane.rows, plane.height - at(series.y));
    const std::int64_t size = rows * (plane.bits == 1 ? (row_bytes + 7) / 8 : row_bytes);
    const auto row = static_cast<std::uint32_t>(at(series.y));
    const auto sample = static_cast<std::uint16_t>(at(series.s));
    naming("page " + std::to_string(page), [&] {
      if (series.is_one_run) {
        const std::int64_t planes = page * (plane.is_planar ? plane.samples : 1) + sample;
        const std::uint64_t offset = TIFFGetStrileOffset(handle, 0) + (planes * plane.height + row) * row_bytes;
        handle.check(std::cmp_less_equal(offset, file_->size() - size));
        file_->read(static_cast<std::int64_t>(offset), room.first(size));
        if (TIFFIsByteSwapped(handle) != 0 && plane.bits > 8) {
          swap_byte_order(plane.bits / (plane.sample_format == SAMPLEFORMAT_COMPLEXIEEEFP ? 16 : 8), room.first(size));
        }
      } else if (!plane.is_tiled) {
        handle.check(TIFFReadEncodedStrip(handle, TIFFComputeStrip(handle, row, sample), room.data(), size) == size);
      } else if (const std::uint32_t tile =
                     TIFFComputeTile(handle, static_cast<std::uint32_t>(at(series.x)), row, 0, sample);
                 TIFFGetStrileByteCount(handle, tile) == 0 && tile < TIFFNumberOfTiles(handle)) {
        std::ranges::fill(room, std::byte{});
      } else {
        handle.check(TIFFReadEncodedTile(handle, tile, room.data(), size) == size);
      }
    });
    if (plane.bits == 1) {
      unpack_bits(room, rows, row_bytes);
    }
    return room;
  }

  const InputFile* file_;
  ReadOptions options_;
  Contents contents_;
  std::vector<Series> series_;
  std::vector<std::unique_ptr<Handle>> handles_;
  std::optional<ChunkReader> chunks_;
  std::size_t current_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open(const InputFile& file, const ReadOptions& options) {
  return naming_errors(file.path(), [&] { return std::make_unique<TiffReader>(file, options); });
}

}  // namespace restride::files::tiff
