#include <algorithm>

#include "files/formats/tiff/handle.hpp"
#include "files/formats/tiff/series.hpp"
#include "files/formats/tiff/tiff_format.hpp"
#include "files/stream/chunks.hpp"

namespace restride::files::tiff {
namespace {

constexpr std::int64_t strip_bytes = std::int64_t{256} << 10;
constexpr std::int64_t most_pages = 1'000'000;  // libtiff reads no more than about this.

/// A small letter for each axis: that of its name, or `q`. H, W and D are Y, X and Z, and channels after X are samples.
std::string letters_of(const ArrayInfo& array) {
  std::string letters(array.shape.size(), 'q');
  for (std::size_t axis = 0; axis < array.dimensions.size(); ++axis) {
    const std::string& name = array.dimensions[axis];
    const char letter = name == "time"      ? 'T'
                        : name == "channel" ? 'C'
                        : name.size() == 1  ? detail::capital(name.front())
                                            : 'Q';
    const std::size_t place = std::string_view("TZCYXSDHW").find(letter);
    letters[axis] = place == std::string_view::npos ? 'q' : "tzcyxszyx"[place];
  }
  const bool may_be_colour = letters.size() >= 3 && letters.back() != 'x' &&
                             (array.shape.back() == 3 || array.shape.back() == 4) && letters.ends_with('q');
  if (may_be_colour || (letters.ends_with("yxc") && array.shape.back() <= 4)) {
    letters.back() = 's';
  }
  return letters;
}

/// All but the pixels.
struct Blueprint {
  explicit Blueprint(const WriteRequest& request);

  Series series;
  std::int64_t pages = 1;
  ChunkGrid grid;
  Codecs codecs;
  bool is_big = false;
  std::string description;
  /// The steps of Y and X, if ImageJ is to find them in the resolution.
  std::array<std::vector<double>, 2> steps;
};

void choose_pieces(Blueprint& result, const ArrayInfo& array) {
  Plane& plane = result.series.plane;
  const Extents wanted = array.chunking ? array.chunking->chunk : Extents();
  plane.is_tiled = !wanted.empty();
  plane.columns = plane.width;
  const std::int64_t samples = plane.is_planar ? 1 : plane.samples;
  plane.rows = std::clamp<std::int64_t>(strip_bytes / (plane.width * samples * array.element.size), 1, plane.height);
  if (plane.is_tiled) {
    const auto [y, x] = std::pair(result.series.y, result.series.x);
    if (y < 0 || wanted[y] % 16 != 0 || wanted[x] % 16 != 0 || product(std::span(wanted).first(y)) != 1) {
      throw Error(ErrorCode::invalid_argument, option("chunks") +
                                                   " makes the tiles of a TIFF page, so give a multiple of 16 for its "
                                                   "rows and for its columns, and no more");
    }
    plane.rows = wanted[y];
    plane.columns = wanted[x];
  }
  result.grid = {{array.shape, Extents(array.shape.size(), 1)}, array.element.size};
  for (const auto& [axis, extent] :
       {std::pair{result.series.y, plane.rows}, {result.series.x, plane.columns}, {result.series.s, samples}}) {
    if (axis >= 0) {
      result.grid.tile[axis] = extent;
    }
  }
  if (std::optional<Codec> codec = array.chunking ? array.chunking->compressor : std::nullopt) {
    codec->kind = codec->kind == Codec::Kind::gzip ? Codec::Kind::zlib : codec->kind;
    plane.compression = codec->kind == Codec::Kind::zstd ? COMPRESSION_ZSTD : COMPRESSION_ADOBE_DEFLATE;
    result.codecs = {*codec};
  }
}

Blueprint::Blueprint(const WriteRequest& request) {
  const ArrayInfo& array = request.arrays.front().output;
  const std::string letters = letters_of(array);
  const Attributes attributes = attributes_of(request, request.arrays.front());
  int axis = static_cast<int>(array.shape.size());
  Plane& plane = series.plane;
  series.s = letters.ends_with('s') && axis >= 3 && array.shape.back() <= UINT16_MAX ? --axis : -1;
  series.x = axis > 0 ? --axis : -1;
  series.y = axis > 0 ? --axis : -1;
  const bool is_planar = letters.ends_with("syx") && array.shape[axis - 1] > 1 && array.shape[axis - 1] <= UINT16_MAX;
  series.s = is_planar ? --axis : series.s;
  const auto extent = [&](int at) { return at < 0 ? 1 : array.shape[at]; };
  plane = {.height = extent(series.y), .width = extent(series.x), .samples = extent(series.s), .is_planar = is_planar};
  pages = product(std::span(array.shape).first(axis));
  if (array.bytes() == 0 || std::ssize(array.shape) > max_rank || pages > most_pages ||
      std::max(plane.height, plane.width) > INT32_MAX) {
    throw Error(ErrorCode::unsupported,
                "TIFF cannot hold the shape " + shape_text(array.shape) + ": it needs 1 to " +
                    std::to_string(most_pages) +
                    " pages of under 2^31 rows and columns, and at most 16 axes; write .zarr or .npy instead");
  }
  choose_pieces(*this, array);
  const std::int64_t piece = checked_bytes(array.element.size, grid.tile);
  is_big = grid.size() > UINT32_MAX / (piece + piece / 16 + 512);

  std::string name = name_of(request.path);
  std::ranges::transform(name, name.begin(), detail::capital);
  if (name.ends_with(".OME.TIF") || name.ends_with(".OME.TIFF")) {
    description = ome_description(array, letters, attributes);
  } else if (description = is_big || plane.is_tiled ? "" : imagej_description(array, letters, attributes);
             description.empty()) {
    description = shaped_description(array, attributes);
  } else {
    steps = {numbers_in(attributes, size_attribute("y")), numbers_in(attributes, size_attribute("x"))};
  }
}

int sample_format_of(const ElementType& element) {
  for (const auto& [start, code] : {std::pair{"uint", SAMPLEFORMAT_UINT},
                                    {"int", SAMPLEFORMAT_INT},
                                    {"float", SAMPLEFORMAT_IEEEFP},
                                    {"complex", SAMPLEFORMAT_COMPLEXIEEEFP}}) {
    if (element.name.starts_with(start) &&
        (number_type(element) || element.name == "complex64" || element.name == "complex128")) {
      return code;
    }
  }
  throw Error(ErrorCode::unsupported, "TIFF has no type for " + printable(element.name) + "; choose another with " +
                                          option("dtype") + ", or write another format");
}

/// ImageJ takes the planes of a stack to lie end to end. So all directories come first, and get their offsets later.
class TiffWriter final : public Writer {
 public:
  TiffWriter(OutputFile& file, const WriteRequest& request)
      : plan_(request),
        handle_(file, plan_.is_big),
        batch_(plan_.grid.access(request.budget()).batch),
        chunks_(
            plan_.grid, request.budget(),
            {[this](const Extents& corner, ByteView elements, Coder& coder) { return encode(corner, elements, coder); },
             [this](const Extents&, ByteView stored) { store(stored); }}) {
    for (std::int64_t page = 0; page < plan_.pages; ++page) {
      add_directory(request.arrays.front().output.element, page == 0);
    }
    for (std::int64_t page = 0; page < plan_.pages; ++page) {
      turn_to(page);
      handle_.check(TIFFForceStrileArrayWriting(handle_) == 1);
    }
  }

  [[nodiscard]] Access access(std::size_t /*array*/) const override {
    return {.kind = Access::Kind::sequential, .batch = batch_};
  }
  void write(std::size_t /*array*/, const Box& box, ByteView bytes) override { chunks_.write(box, bytes); }
  void finish() override { handle_.check(true); }

 private:
  void add_directory(const ElementType& element, bool is_first) {
    const Plane& plane = plan_.series.plane;
    const auto set = [&](std::uint32_t tag, std::int64_t value) {
      handle_.set(tag, static_cast<std::uint32_t>(value));
    };
    const bool is_colour = plane.samples == 3 || plane.samples == 4;
    set(TIFFTAG_IMAGEWIDTH, plane.width);
    set(TIFFTAG_IMAGELENGTH, plane.height);
    set(TIFFTAG_SAMPLESPERPIXEL, plane.samples);
    set(TIFFTAG_BITSPERSAMPLE, 8 * element.size);
    set(TIFFTAG_SAMPLEFORMAT, sample_format_of(element));
    set(TIFFTAG_PLANARCONFIG, plane.is_planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    set(TIFFTAG_PHOTOMETRIC, is_colour ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    set(TIFFTAG_COMPRESSION, plane.compression);
    set(plane.is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, plane.rows);
    if (plane.is_tiled) {
      set(TIFFTAG_TILEWIDTH, plane.columns);
    }
    if (const std::vector<std::uint16_t> extra(plane.samples - (is_colour ? 3 : 1), EXTRASAMPLE_UNSPECIFIED);
        !extra.empty()) {
      handle_.set(TIFFTAG_EXTRASAMPLES, static_cast<int>(extra.size()), extra.data());
    }
    if (is_first) {
      handle_.set(TIFFTAG_IMAGEDESCRIPTION, plan_.description.c_str());
    }
    if (const auto& [y, x] = plan_.steps; !y.empty() && !x.empty() && y[0] > 0 && x[0] > 0) {
      set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
      handle_.set(TIFFTAG_YRESOLUTION, 1 / y[0]);
      handle_.set(TIFFTAG_XRESOLUTION, 1 / x[0]);
    }
    handle_.check(TIFFDeferStrileArrayWriting(handle_) == 1 &&
                  TIFFWriteCheck(handle_, plane.is_tiled ? 1 : 0, "") == 1 && TIFFWriteDirectory(handle_) == 1);
  }

  /// The first page, or the next.
  void turn_to(std::int64_t page) {
    handle_.check((page == 0 ? TIFFSetDirectory(handle_, 0) : TIFFReadDirectory(handle_)) == 1);
  }

  /// The last strip of a page is short.
  ByteView encode(const Extents& corner, ByteView elements, Coder& coder) const {
    const Plane& plane = plan_.series.plane;
    const std::int64_t rows =
        plane.is_tiled || plan_.series.y < 0 ? plane.rows : std::min(plane.rows, plane.height - corner[plan_.series.y]);
    return coder.encode(plan_.codecs,
                        elements.first(static_cast<std::size_t>(std::ssize(elements) / plane.rows * rows)));
  }

  void store(ByteView stored) {
    const std::int64_t in_page = plan_.grid.size() / plan_.pages;
    const auto number = static_cast<std::uint32_t>(stored_ % in_page);
    if (number == 0) {
      turn_to(stored_ / in_page);
    }
    const auto write = plan_.series.plane.is_tiled ? TIFFWriteRawTile : TIFFWriteRawStrip;
    handle_.check(write(handle_, number, const_cast<std::byte*>(stored.data()), std::ssize(stored)) ==
                  std::ssize(stored));
    if (++stored_ % in_page == 0) {
      handle_.check(TIFFForceStrileArrayWriting(handle_) == 1);
    }
  }

  Blueprint plan_;
  Handle handle_;
  std::int64_t batch_;
  ChunkWriter chunks_;
  std::int64_t stored_ = 0;
};

constexpr ChunkSupport tiles{ChunkSupport::Cut::tiles, "gzip zstd", "gzip zstd"};

}  // namespace

const FileFormat format{.name = "tiff",
                        .extensions = ".tif .tiff",
                        .recognises = recognises,
                        .open = open,
                        .stored_element =
                            [](const ArrayInfo& array) {
                              sample_format_of(array.element);
                              return little_endian(array.element);
                            },
                        .check =
                            [](const WriteRequest& request) {
                              [[maybe_unused]] const Blueprint possible(request);
                              return std::vector<std::string>();
                            },
                        .create = [](OutputFile& file, const WriteRequest& request) -> std::unique_ptr<Writer> {
                          return std::make_unique<TiffWriter>(file, request);
                        },
                        .drops_unit_axes = true,
                        .dimensions = Dimensions::own,
                        .holds_attribute = [](const Attribute& attribute) { return is_size_attribute(attribute.name); },
                        .chunks = &tiles,
                        .is_sequential = [](const std::string&) { return true; },
                        .copies = [](const Contents&) { return false; }};

}  // namespace restride::files::tiff
