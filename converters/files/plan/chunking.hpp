#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "files/model/attributes.hpp"
#include "files/model/file_format.hpp"

namespace restride::files {

/// The user's words for how the output is stored.
class ChunkRequest {
 public:
  ChunkRequest() = default;
  /// As the fields of `ConvertOptions`. Throws `invalid_argument` if one is malformed.
  ChunkRequest(AxisExtents chunks, AxisExtents shards, const std::optional<std::string>& compress);

  /// Throws unless `format` can do what is asked.
  void check_format(const FileFormat& format) const;
  /// Sets `output.chunking`, by the input's unless the array is `selected` and the user has spoken. `letters` name the
  /// output's axes, or are empty. A chunk may have `largest` bytes.
  void plan(ArrayPlan& plan, const std::string& letters, const FileFormat& format, bool selected, bool named,
            std::int64_t largest);
  /// Throws if an extent was for no axis of the arrays that were planned.
  void check_all_used(const Contents& contents) const;

 private:
  struct Wish {
    const char* option = "";
    AxisExtents extents{};
    std::vector<bool> used{};

    /// For each axis of `array`: an extent, or 0. Empty if there is none for any.
    Extents for_array(const ArrayInfo& array, const std::string& letters);
  };

  Wish chunks_;
  Wish shards_;
  bool states_compression_ = false;
  std::optional<Codec> compressor_;
};

/// For an output in the input's own format: names the codecs that it keeps, in place of the nearest of restride's.
void keep_codecs(ArrayPlan& plan);

/// Gives the output's `chunking` its fill value, and settles `keeps_fill`. `attributes` are the output's.
void plan_fill(ArrayPlan& plan, const Attributes& attributes, bool fills_with_mark);

/// Halves the slowest axes, other than those that are `fixed`, until the chunk has at most `bytes`.
void shrink_chunk(Extents& chunk, std::int64_t element_size, std::int64_t bytes, const Extents& fixed = {});

}  // namespace restride::files
