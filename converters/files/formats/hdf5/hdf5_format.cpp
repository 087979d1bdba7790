#include "files/formats/hdf5/hdf5_format.hpp"

#include "files/formats/hdf5/attributes.hpp"
#include "files/formats/hdf5/checks.hpp"
#include "files/formats/hdf5/hdf5_reader.hpp"
#include "files/formats/hdf5/hdf5_writer.hpp"
#include "files/formats/hdf5/netcdf.hpp"
#include "files/plan/dimensions.hpp"

namespace restride::files::hdf5 {
namespace {

std::unique_ptr<Reader> open(const InputFile& file, const ReadOptions& options) {
  return std::make_unique<Hdf5Reader>(file, options);
}

// zstd and Blosc need a plug-in in other programs, so they are used only if asked for.
constexpr ChunkSupport chunks{ChunkSupport::Cut::if_needed, "gzip zstd blosc", "gzip"};

ElementType netcdf_element(const ArrayInfo& array) {
  if (!netcdf_has(array.element) && array.element.name != "bool") {
    throw Error(ErrorCode::unsupported, (array.name.empty() ? "" : in_quotes(array.name) + ": ") + "netCDF has no " +
                                            printable(array.element.name) + "; choose another type with " +
                                            option("dtype") + ", or write .zarr or .h5");
  }
  return little_endian(array.element);
}

}  // namespace

std::unique_ptr<Reader> open_within(const InputFile& file, const ReadOptions& options, std::string rest) {
  auto reader = std::make_unique<Hdf5Reader>(file, options);
  reader->add_extra(std::move(rest));
  return reader;
}

const FileFormat format{.name = "hdf5",
                        .extensions = ".h5 .hdf5",
                        .recognises = recognises,
                        .open = open,
                        .check = check_request,
                        .create = create_writer,
                        .holds_many = true,
                        .holds_layout = true,
                        .holds_text = true,
                        .dimensions = Dimensions::labels,
                        .holds_attribute = is_ordinary,
                        .chunks = &chunks,
                        .copies_whole = true,
                        .stored_name = path_for};

const FileFormat netcdf_format{.name = "netcdf",
                               .extensions = ".nc .nc4",
                               .recognises = recognises,
                               .open = open,
                               .stored_element = netcdf_element,
                               .check = check_request,
                               .create = create_writer,
                               .holds_many = true,
                               .holds_layout = true,
                               .holds_text = true,
                               .dimensions = Dimensions::named,
                               .holds_attribute = is_ordinary,
                               .chunks = &chunks,
                               .copies = [](const Contents& input) { return input.shares_dimensions; },
                               .copies_whole = true,
                               .family = "hdf5",
                               .stored_name = path_for};

}  // namespace restride::files::hdf5
