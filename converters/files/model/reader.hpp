#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "files/model/array_info.hpp"
#include "files/model/box.hpp"

namespace restride::files {

/// A larger `Attribute` has no values.
inline constexpr std::size_t max_attribute_bytes = std::size_t{64} << 10U;

/// What the headers of a file say.
struct Contents {
  std::string format_version;
  std::vector<ArrayInfo> arrays;
  /// What the user should know, though nothing is lost by it.
  std::vector<std::string> notes;
  /// What the file holds beyond `arrays` that no writer keeps: one noun phrase each, such as `12 trailing bytes`.
  std::vector<std::string> extras;
  /// As `extras`, for what only a writer of the same format keeps: `metadata (format, author)`, `3 attributes`.
  std::vector<std::string> native_extras{};
  /// `Julia` or `MATLAB` if such a program wrote the file, and so sees every shape reversed.
  std::string column_major_writer{};
  /// Whether axes with one name in `ArrayInfo::dimensions` are one dimension, as in netCDF, and so change together.
  bool shares_dimensions = false;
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
};

/// The chunks of an array that were ever written. All its other elements have one value.
struct Written {
  Grid chunks;  ///< By stored axis.
  std::vector<std::int64_t> numbers;
};

/// What the user says about the input. All but `memory` is for formats without a header.
struct ReadOptions {
  std::string format{};  ///< A `FileFormat::name`. Empty means: recognise it.
  std::string dtype{};
  std::optional<Extents> shape{};  ///< One extent may be -1.
  std::optional<std::int64_t> offset{};
  /// The bytes that the reader may hold in caches and buffers.
  std::int64_t memory = std::int64_t{32} << 20;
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
  [[nodiscard]] virtual std::vector<Attribute> attributes(std::optional<std::size_t> /*array*/) { return {}; }

  /// Fills `buffer` with `box`, in the file's own element type. It is never asked for an immovable array, or for no
  /// bytes.
  virtual void read(std::size_t array, const Box& box, std::span<std::byte> buffer) = 0;
};

}  // namespace restride::files
