#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "files/formats/opened.hpp"
#include "files/plan/selection.hpp"
#include "files/stream/transfer.hpp"
#include "restride/context.hpp"

namespace restride::files {

inline constexpr std::int64_t default_memory = std::int64_t{256} << 20;
inline constexpr std::int64_t min_memory = std::int64_t{1} << 20;

struct ConversionOptions {
  Selection selection{};
  /// The file whose names and shapes the output must have.
  std::optional<Step> like{};
  int zarr_format = 0;
  bool asks_for_shards = false;

  Existing existing = Existing::refuse;

  /// Reread the output against the input before it gets its name.
  bool verify = false;
  /// Check and plan, but write nothing.
  bool dry_run = false;
  /// For a dry run: the output's folder would be made first, so its absence is no error.
  bool folder_to_come = false;
  /// The bytes for all buffers and caches on the host. At least `min_memory`.
  std::int64_t memory = default_memory;
  /// Where elements are rearranged.
  Device device{};
  Context context{};

  ProgressHandler progress{};
  std::stop_token stop{};
  /// If set, the output is a folder, and its entries go to `store` in the folder of the part.
  std::optional<Part> part{};
};

/// Writes the arrays of `source` to `output`, which may be the same file. Whatever happens, `output` afterwards names
/// what it named before, or the whole new file.
FilePlan convert_input(Input source, const FileFormat& format, const std::string& output,
                       const ConversionOptions& options);

/// The paths of the shards that `output` would have beside it. Changes nothing, and throws if it cannot plan that.
[[nodiscard]] std::vector<std::string> sibling_paths(const std::string& input, const std::string& output,
                                                     const ReadOptions& options);

/// Throws `no_device` unless `device` can be used to `action` the file `path`.
void check_device(Device device, const char* action, const std::string& path);

}  // namespace restride::files
