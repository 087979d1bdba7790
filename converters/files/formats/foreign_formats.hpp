#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "files/io/input_file.hpp"

namespace restride::files {

/// A kind of file that restride knows by sight and does not read.
struct ForeignFormat {
  std::string_view name;  ///< With its article.
  std::string advice;     ///< What to do instead.
};

inline constexpr std::string_view git_lfs_signature = "version https://git-lfs";

[[nodiscard]] std::optional<ForeignFormat> foreign_format(const InputFile& file);

}  // namespace restride::files
