#pragma once

#include <optional>
#include <string>
#include <vector>

#include "restride/files.hpp"

namespace restride::files {

struct PreviewOptions {
  /// The axes of the array's shape, with an H and a W. The default is those that the file records, if any.
  std::optional<std::string> from{};
  /// Globs for the array's name. Of the arrays that fit, the largest is shown.
  std::vector<std::string> select{};
  bool force = false;
  // These are as in `ConvertOptions`.
  std::string input_format{};
  std::string input_dtype{};
  std::optional<std::vector<std::int64_t>> shape{};
  std::optional<std::int64_t> offset{};
};

struct PreviewReport {
  ArrayHeader array;
  /// One for each reading: `NHWC: 32x32, 3 channels, 16 of 50000, range 0 to 255`.
  std::vector<std::string> labels;
};

/// Writes a PNG contact sheet of the first images of one array, and reads little else. If no axes are known, the
/// plausible readings stand side by side.
RESTRIDE_API PreviewReport preview_file(const std::string& input, const std::string& output,
                                        const PreviewOptions& options);

}  // namespace restride::files
