#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "files/io/store.hpp"
#include "files/model/reader.hpp"

namespace restride::files {

struct Assembly;
struct FileFormat;
struct Recast;

/// Where an axis of an output's shape comes from.
struct Origin {
  int axis = -1;  ///< Of the input's shape, or -1 for a new one.
  bool flipped = false;

  friend bool operator==(const Origin&, const Origin&) = default;
};

/// What becomes of one array.
struct ArrayPlan {
  std::size_t source = 0;    ///< Its index in the reader's contents, or beyond them if it has an `assembly`.
  std::size_t ancestor = 0;  ///< The same, or that of the assembly's first member.
  ArrayInfo input;
  /// Store `output.layout` if it is not empty, also when the array is not `converted`, and never the input's record.
  /// In a format of many arrays, one that had no name is called `data`.
  ArrayInfo output;
  /// False if the stored shape and the bytes stay as they are, so that a raw copy will do.
  bool converted = false;
  /// For each stored axis of the output, the stored axis of the input that it is, or -1 for a new axis of extent 1.
  /// Absent if axes are split or merged, or if one is flipped without the other arrays on its dimension.
  std::optional<std::vector<int>> permutation{};
  /// Whether a shared dimension of the array is flipped.
  bool flips_dimension = false;
  /// Set if elements are cast or normalised, or padding comes or goes, so that extents may differ under `permutation`.
  std::shared_ptr<const Recast> recast{};
  /// For each axis of the output's shape. Absent if axes are split, merged or blocked.
  std::optional<std::vector<Origin>> origins{};
  /// Whether the user chose anything in `output.chunking`, and whether that was the compressor.
  bool rechunked = false;
  bool recompressed = false;
  /// Whether what the input never wrote becomes the fill value of `output.chunking`.
  bool keeps_fill = false;
  /// What the input's attributes need to be true of the output, for `apply_changes`.
  Attributes attributes{};
  /// Set if the array is cut or joined from others, or has its parts reordered. `input` is then what that gives.
  std::shared_ptr<const Assembly> assembly{};
};

/// All that it points to outlives the writer.
struct WriteRequest {
  /// In the reader's order. A format of many arrays gets every one, but immovable ones only from its own family; any
  /// other gets exactly one, which is movable.
  std::span<const ArrayPlan> arrays;
  /// A writer of the same format casts this to its own reader, to carry over all else that the file holds. It may
  /// use it while it is created and in `finish`, when nothing else does.
  Reader* source = nullptr;
  const Store* source_file = nullptr;  ///< Null for arrays in memory.
  const FileFormat* source_format = nullptr;
  std::string path{};  ///< The output's final name.
  /// The bytes that the writer may hold in caches and buffers.
  std::int64_t memory = std::int64_t{32} << 20;
  /// A writer that copies arrays itself looks at this as it goes.
  std::stop_token stop{};
  const FileFormat* format = nullptr;
  /// Whether the writer may copy what the source holds as it is stored. See `FileFormat::copies`.
  bool is_same_family = false;
  int threads = 1;
  int zarr_format = 0;
  bool asks_for_shards = false;
  /// Where several processes write one store: the number of this one's part.
  std::optional<std::int64_t> part{};
  /// Those of `Contents::groups` that the output keeps.
  std::vector<std::string> groups{};

  [[nodiscard]] Budget budget() const noexcept { return {memory, threads}; }
};

/// Those of the output of `plan`.
[[nodiscard]] inline Attributes attributes_of(const WriteRequest& request, const ArrayPlan& plan) {
  Attributes attributes = request.source->attributes(plan.ancestor);
  apply_changes(attributes, plan.attributes);
  return attributes;
}

/// Fills the arrays that it was created for, each addressed by its index in `WriteRequest::arrays`. They come in that
/// order, and each element comes at most once; an array of no bytes gets no call. Calls come one at a time, but not
/// always from one thread. A writer that is destroyed unfinished must not throw.
class Writer {
 public:
  virtual ~Writer() = default;

  /// Whether the writer sees to this array itself: by a raw copy, or by leaving it out with a warning from
  /// `FileFormat::check`. An immovable array that is not claimed is an error.
  [[nodiscard]] virtual bool claims(std::size_t /*array*/) const { return false; }
  [[nodiscard]] virtual Access access(std::size_t /*array*/) const { return {}; }
  /// Whether a chunk that gets no call reads as what the source has where it was never written.
  [[nodiscard]] virtual bool fills_unwritten(std::size_t /*array*/) const { return false; }

  virtual void write(std::size_t array, const Box& box, std::span<const std::byte> bytes) = 0;
  /// Completes the contents, and closes what it opened. Publishing the file is left to its owner.
  virtual void finish() = 0;
  /// Asked after `finish`: losses that `FileFormat::check` could not foresee.
  [[nodiscard]] virtual std::vector<std::string> warnings() const { return {}; }
};

}  // namespace restride::files
