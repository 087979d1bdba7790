#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "files/io/folder.hpp"
#include "files/io/input_file.hpp"
#include "files/io/output_file.hpp"
#include "files/model/reader.hpp"
#include "files/model/writer.hpp"

namespace restride::files {

/// What a format that is a folder has in place of `recognises`, `open` and `create`.
struct FolderFormat {
  bool (*recognises)(const Store& store) = nullptr;
  std::unique_ptr<Reader> (*open)(Store& store, const ReadOptions& options) = nullptr;
  std::unique_ptr<Writer> (*create)(OutputFolder& folder, const WriteRequest& request) = nullptr;
};

/// What a format does with the names of dimensions.
enum class Dimensions : std::uint8_t {
  none,
  labels,  ///< It keeps those that the input has.
  own,     ///< Its one array has axes with meanings, so letters become names too.
  named,   ///< Arrays share them by name, and letters become names too.
};

/// What a format lets the user choose about chunks and compression.
struct ChunkSupport {
  enum class Cut : std::uint8_t { never, tiles, if_needed, always };
  Cut cut = Cut::never;
  /// The names of those that may be asked for, and of those that are kept from an input. Any other becomes gzip.
  std::string_view compressors{};
  std::string_view inherited{};
};

/// One entry in the list of formats. A reader or writer refers to its file, which must outlive it.
struct FileFormat {
  std::string_view name;  ///< As `--input-format` takes it.
  /// Those that choose it for an output: small letters, with the dot, parted by spaces. Empty if it is only read.
  std::string_view extensions{};
  /// Whether the file starts as this format does. Null for a format that the user must name.
  bool (*recognises)(const InputFile& file) = nullptr;
  /// Reads the headers, and throws unless the file is long enough for all that they promise.
  std::unique_ptr<Reader> (*open)(const InputFile& file, const ReadOptions& options) = nullptr;
  /// The type that is stored for that of `array`: the same, or the same in the other byte order, in which case the
  /// bytes are swapped on the way. It is asked for movable arrays, and may throw. Null keeps every type.
  ElementType (*stored_element)(const ArrayInfo& array) = nullptr;
  /// Runs before any file is made, and in a dry run. Throws if the format cannot hold the request, and returns a
  /// warning for each thing that it will lose, other than the source's `extras` and `native_extras`. May be null.
  std::vector<std::string> (*check)(const WriteRequest& request) = nullptr;
  std::unique_ptr<Writer> (*create)(OutputFile& file, const WriteRequest& request) = nullptr;
  const FolderFormat* folder = nullptr;
  /// Whether the user may state the element type, and whether the shape and offset.
  bool takes_type = false;
  bool takes_shape = false;
  bool holds_many = false;
  bool holds_column_major = false;
  /// Whether it stores `ArrayInfo::layout`.
  bool holds_layout = false;
  /// Whether a format of many arrays can hold a single one without a name.
  bool holds_unnamed = false;
  /// Whether it takes `text_element`s, as strings of any length.
  bool holds_text = false;
  bool needs_column_major = false;
  /// Whether a reader may leave out axes of extent 1.
  bool drops_unit_axes = false;
  Dimensions dimensions = Dimensions::none;
  /// Whether it keeps an attribute from another format. Null if it has no attributes.
  bool (*holds_attribute)(const Attribute& attribute) = nullptr;
  const ChunkSupport* chunks = nullptr;
  /// For a dry run: whether the writer of an output of this name has sequential access. Null means never.
  bool (*is_sequential)(const std::string& path) = nullptr;
  /// Whether the writer copies an input of its family, with its immovable arrays. Null means always. If not, it treats
  /// that as any other, except that it keeps the `native_extras` of its own format.
  bool (*copies)(const Contents& input) = nullptr;
  /// Whether that copy is of the file as a whole, and so cannot drop, rename or regroup arrays.
  bool copies_whole = false;
  /// Formats with the same family keep each other's `native_extras`. Empty means `name`.
  std::string_view family{};
  /// The name under which an array is read back, if that can differ from the one that it was written with.
  std::string (*stored_name)(std::string_view name) = nullptr;
  /// The files that `create` makes beside the output, for a format of several.
  std::vector<std::string> (*sibling_names)(const WriteRequest& request) = nullptr;
  /// In a build without the format's library: the package that has it. `open` and `create` may then be null.
  std::string_view missing{};
  /// What an array without a name is called in the output `path`, if it needs a name there.
  std::string (*name_for_unnamed)(const std::string& path) = nullptr;
};

}  // namespace restride::files
