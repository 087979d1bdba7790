#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "files/formats/opened.hpp"
#include "files/io/output_file.hpp"
#include "files/plan/selection.hpp"
#include "restride/context.hpp"

namespace restride::files {

inline constexpr std::int64_t default_memory = std::int64_t{256} << 20;
inline constexpr std::int64_t min_memory = std::int64_t{1} << 20;

struct Progress {
  std::string_view activity;  ///< `converting` or `verifying`.
  std::int64_t done = 0;      ///< In bytes, as is `total`.
  std::int64_t total = 0;
};

struct ConversionOptions {
  Selection selection{};
  /// Its `memory` is ignored: the reader gets a share of the one below.
  ReadOptions input{};
  Existing existing = Existing::refuse;
  /// Do nothing if the output exists. Outputs appear whole, so one that exists is finished.
  bool skip_existing = false;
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
  /// Called often, on the calling thread. If it throws, the conversion is abandoned and leaves nothing.
  std::function<void(const Progress&)> progress{};
};

struct ConversionReport {
  /// True if the output existed under `skip_existing`. The lists are then empty.
  bool skipped = false;
  /// The arrays of the output, and in step with them, what was done to each.
  std::vector<ArrayPlan> arrays{};
  std::vector<Treatment> treatments{};
  std::vector<std::string> warnings{};
};

/// Throws `invalid_argument` for options that no conversion could follow.
void check_options(const ConversionOptions& options);

/// Writes the arrays of `input` to `output`, which may be the same file. Whatever happens, `output` afterwards names
/// what it named before, or the whole new file.
ConversionReport convert_file(const std::string& input, const std::string& output, const ConversionOptions& options);

/// The same, from an input that is open.
ConversionReport convert_input(Input source, const FileFormat& format, const std::string& output,
                               const ConversionOptions& options);

/// The paths of the shards that `output` would have beside it. Changes nothing, and throws if it cannot plan that.
[[nodiscard]] std::vector<std::string> sibling_paths(const std::string& input, const std::string& output,
                                                     const ReadOptions& options);

/// Bytes from `4096`, `64K`, `256M` or `1.5G`, in powers of 1024. Throws `invalid_argument` for anything else.
[[nodiscard]] std::int64_t parse_size(std::string_view text);

}  // namespace restride::files
