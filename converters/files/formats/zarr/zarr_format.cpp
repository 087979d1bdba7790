#include "files/formats/zarr/zarr_format.hpp"

#include <algorithm>

#include "files/formats/zarr/ome.hpp"
#include "files/formats/zarr/zarr_reader.hpp"
#include "files/formats/zarr/zarr_writer.hpp"

namespace restride::files::zarr {
namespace {

constexpr ChunkSupport chunks{ChunkSupport::Cut::always, "gzip zstd blosc", "gzip zstd blosc"};

const FolderFormat folder{
    .recognises =
        [](const Store& store) {
          return store.size_of("zarr.json").has_value() || store.size_of(".zgroup") || store.size_of(".zarray");
        },
    .open = [](Store& store, const ReadOptions& options) -> std::unique_ptr<Reader> {
      return naming_errors(store.path(),
                           [&] { return std::make_unique<ZarrReader>(dynamic_cast<InputFolder&>(store), options); });
    },
    .create = create_writer};

ElementType stored_element(const ArrayInfo& array) {
  const ElementType element = little_endian(array.element);
  static_cast<void>(type_to_json(element, 3));
  return element;
}

}  // namespace

const FileFormat format{
    .name = "zarr",
    .extensions = ".zarr",
    .stored_element = stored_element,
    .check = check_request,
    .folder = &folder,
    .holds_many = true,
    .holds_column_major = true,
    .holds_layout = true,
    .holds_unnamed = true,
    .holds_text = true,
    .dimensions = Dimensions::named,
    .holds_attribute = [](const Attribute& attribute) { return attribute.values.index() != 0; },
    .chunks = &chunks,
    .copies = [](const Contents&) { return false; },
    .name_for_unnamed = [](const std::string& path) -> std::string { return is_ome_path(path) ? "0" : ""; }};

}  // namespace restride::files::zarr
