#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "files/codecs/codec.hpp"
#include "files/io/messages.hpp"
#include "restride/dtype.hpp"

namespace restride::files {

/// An element type as a file stores it. Files hold more types than `DType` names, and in either byte order.
struct ElementType {
  std::string name;       ///< `float32`, `datetime64[ns]`, `record`, ... For numbers, `DType` parses it if it can.
  std::int64_t size = 0;  ///< In bytes. It is 0 for an empty string or record type.
  bool big_endian = false;
  std::string numpy_descr;  ///< The whole type, with any fields, as an ASCII Python literal such as `'<f4'`.
};

/// The type as NumPy would write it. Types that NumPy lacks, such as bfloat16, keep their name and are void there.
[[nodiscard]] ElementType element_of(DType dtype, bool big_endian = false);

/// The same type in the machine's byte order. A record keeps those of its fields.
[[nodiscard]] ElementType little_endian(ElementType element);

/// The type of `element`, if it is one that can be cast.
[[nodiscard]] std::optional<DType> number_type(const ElementType& element);

/// Turns whole elements of the type `from` into `to`, which is the same or differs only in byte order.
void match_byte_order(const ElementType& from, const ElementType& to, std::span<std::byte> elements);

/// An element that is itself a row-major array, as HDF5 allows.
struct Subarray {
  ElementType base;
  std::vector<std::int64_t> shape;
};

/// What an array is to the others, in a file whose arrays share their dimensions.
enum class Role : std::uint8_t {
  data,
  coordinate,  ///< It says where the elements of other arrays lie.
  bounds,      ///< The edges of a coordinate's cells. Its last axis counts their corners.
  text,        ///< Its last axis runs through the characters of a string.
};

/// How a format cuts an array up and encodes the pieces. Lists are by the axes of the shape, or empty.
struct Chunking {
  std::vector<std::int64_t> chunk{};
  std::vector<std::int64_t> shard{};
  /// For people to read, in the order of encoding. An output has none unless it keeps its input's.
  std::vector<std::string> codecs{};
  /// Of a format that applies its own codecs again to a converted array: those that it would. Only a reader sets it.
  std::optional<std::vector<std::string>> repeated_codecs{};
  /// The nearest that restride has.
  std::optional<Codec> compressor{};
  bool shuffles = false;
  bool has_checksum = false;
  /// One element in the machine's byte order: what was never written reads as this. Empty if nothing is known.
  std::vector<std::byte> fill{};
  std::vector<bool> grows{};  ///< Whether the axis is unlimited.
};

[[nodiscard]] Chunking chunking_with(const Codecs& codecs);

/// One dense array, as its file's header states it.
struct ArrayInfo {
  std::string name;  ///< Empty in a format that holds one array.
  ElementType element;
  std::vector<std::int64_t> shape;
  bool column_major = false;
  Role role = Role::data;
  /// The axes of `shape` that the file records, as `decode_layout` gives them. Empty if it records none.
  std::string layout{};
  /// Empty if the elements are plain bytes that can be read by box. Otherwise why they are not, as a phrase that
  /// follows "it": `has variable-length elements`. Only a writer that copies such an array itself can keep it.
  std::string immovable{};
  /// What `element` consists of, if it is an array. Only a movable, row-major array has this.
  std::shared_ptr<const Subarray> subarray{};
  /// The name of each axis of `shape`, which may be empty. The list is empty if no axis has one.
  std::vector<std::string> dimensions{};
  std::shared_ptr<const Chunking> chunking{};  ///< Null if there is nothing to tell.
  /// Whether `dimensions` are only the format's habit, which gives way to any names from the user.
  bool assumes_dimensions = false;

  /// The extents in memory order, slowest first: `shape`, reversed if the array is column-major.
  [[nodiscard]] std::vector<std::int64_t> stored_shape() const;
  /// Throws `overflow` if the size does not fit in 64 bits.
  [[nodiscard]] std::int64_t bytes() const;
};

/// `size` times every extent. Throws `overflow` if that, leaving out extents of 0, does not fit in 64 bits.
[[nodiscard]] std::int64_t checked_bytes(std::int64_t size, std::span<const std::int64_t> shape);

/// Outside HDF5, the axes of an element that is itself an array follow those of the shape, as h5py reads them. They
/// have no letters, so the result records no layout.
void unfold_array(ArrayInfo& array);

}  // namespace restride::files
