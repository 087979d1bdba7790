#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "files/io/workers.hpp"
#include "files/model/attributes.hpp"
#include "files/model/box.hpp"

namespace restride::files {

/// A larger `Attribute` has no values.
inline constexpr std::size_t max_attribute_bytes = std::size_t{16} << 20U;

/// A dimension, and that of an array which gives its coordinates under another name.
struct Scale {
  std::string dimension;
  std::string name;
  bool fits = true;  ///< Whether the two have one length.
};

/// What the headers of a file say.
struct Contents {
  std::string format_version;
  std::vector<ArrayInfo> arrays;
  /// What the user should know, though nothing is lost by it.
  std::vector<std::string> notes;
  /// What the file holds beyond `arrays` that no writer keeps: one noun phrase each, such as `12 trailing bytes`.
  std::vector<std::string> extras;
  /// As `extras`, for what a user may look for among the arrays, so that loading warns of it too.
  std::vector<std::string> unread{};
  /// As `extras`, for what only a writer of the same format keeps: `metadata (format, author)`.
  std::vector<std::string> native_extras{};
  /// As `extras`, for what any format with attributes and groups keeps.
  std::vector<std::string> described{};
  /// The paths of the groups other than the root, each after its parent.
  std::vector<std::string> groups{};
  /// `Julia` or `MATLAB` if such a program wrote the file, and so sees every shape reversed.
  std::string column_major_writer{};
  /// Whether axes with one name in `ArrayInfo::dimensions` are one dimension, as in netCDF, and so change together.
  bool shares_dimensions = false;
  /// Whether `default_mark` means "missing" in an array without a `_FillValue`, as in netCDF.
  bool has_default_marks = false;
  std::vector<Scale> scales{};
};

/// Which boxes of an array can be read or written at a fair price.
struct Access {
  enum class Kind {
    random,
    /// Each box starts in memory where the last one ended, and is one contiguous run. Arrays come in rising order.
    /// A reader must also serve any other box, by skipping or starting again; a writer need not.
    sequential,
    /// Any box, but a chunk costs the same whether the box holds all or part of it.
    chunked,
  };
  Kind kind = Kind::random;
  Extents chunk{};  ///< For `chunked`, by stored axis.
  /// The bytes that a box should have, if they fit, to keep all of its threads busy.
  std::int64_t batch = 0;
};

/// The chunks of an array that were ever written. All its other elements have one value.
struct Written {
  Grid chunks;  ///< By stored axis.
  std::vector<std::int64_t> numbers;
};

/// What the user says about the input. The first four are for formats without a header.
struct ReadOptions {
  std::string format{};  ///< A `FileFormat::name`. Empty means: recognise it.
  std::string dtype{};
  std::optional<Extents> shape{};  ///< One extent may be -1.
  std::optional<std::int64_t> offset{};
  /// The bytes that the reader may hold in caches and buffers.
  std::int64_t memory = std::int64_t{32} << 20;
  int threads = 0;  ///< As in `Context`.
  /// A chunk that can only be decoded whole may have this many bytes, though they exceed `memory`.
  std::int64_t largest_chunk = std::int64_t{4} << 30;
  /// Whether `Store::check_unchanged` will be asked, for which a folder must be walked first.
  bool watches = true;

  operator Budget() const { return {memory, thread_count(threads)}; }
  /// Throws `out_of_memory`, about "it", for a chunk above the largest.
  void check_chunk(std::size_t bytes) const;
};

/// The arrays of one file, each addressed by its index in `contents().arrays`. Calls come one at a time, but not
/// always from one thread, and may overlap those to a `Writer`.
class Reader {
 public:
  virtual ~Reader() = default;

  [[nodiscard]] virtual const Contents& contents() const noexcept = 0;
  [[nodiscard]] virtual Access access(std::size_t /*array*/) const { return {}; }
  /// Empty unless most of the array is known never to have been written.
  [[nodiscard]] virtual std::optional<Written> written(std::size_t /*array*/) { return {}; }

  /// Those of an array, or with none, of the file. They are read on demand, as they may be many.
  [[nodiscard]] virtual Attributes attributes(std::optional<std::size_t> /*array*/) { return {}; }
  [[nodiscard]] virtual Attributes group_attributes(const std::string& /*group*/) { return {}; }
  /// Whether the array has unwritten parts, and its fill value means "missing" even without an attribute.
  [[nodiscard]] virtual bool marks_unwritten(std::size_t /*array*/) { return false; }
  /// The row-major elements of an immovable array, if they are strings, and no more than `max_texts`.
  [[nodiscard]] virtual std::optional<std::vector<std::string>> texts(std::size_t /*array*/) { return {}; }

  /// Fills `buffer` with `box`, in the file's own element type. It is never asked for an immovable array, or for no
  /// bytes.
  virtual void read(std::size_t array, const Box& box, std::span<std::byte> buffer) = 0;
};

/// `attributes ('/@title', 'rain@units')`, or nothing: those that are not `held`. `of_array` stands in for
/// the reader's own.
[[nodiscard]] std::vector<std::string> describe_attributes(Reader& reader, bool (*held)(const Attribute&) = nullptr,
                                                           const std::function<Attributes(std::size_t)>& of_array = {});

}  // namespace restride::files
