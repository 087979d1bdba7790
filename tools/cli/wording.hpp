#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "files/calls/arguments.hpp"
#include "restride/transform.hpp"

namespace restride::cli {

/// `96 B`, `405.9 kB`, `2.0 GB`.
[[nodiscard]] std::string size_text(std::int64_t bytes);

/// The extents in `32,3,224,224`. Throws `invalid_argument` if one is malformed or below `lowest`.
[[nodiscard]] std::vector<std::int64_t> parse_shape(const std::string& text, std::int64_t lowest,
                                                    std::string_view option = "--shape");

/// `text` with exactly one newline at its end.
[[nodiscard]] std::string as_lines(std::string text);

/// Prints a line to standard error. If that is closed, the work is no less done, so it does not throw.
void print_message(const std::string& text);

/// Prints a note if `target` is a bare `WHCN` or the like, which is seldom what its user means.
void note_column_major_users(std::string_view target);

/// Parses `0.485,0.456,0.406` or `1/255`, the value of `flag`. Throws `invalid_argument` for anything else.
[[nodiscard]] std::vector<double> parse_numbers(const std::string& flag, const std::string& text);

/// Parses `C=8` or `H=32,W=32`. Throws `invalid_argument` for anything else.
[[nodiscard]] std::vector<Pad> parse_pads(const std::string& text);

/// Parses `time=-1,lat=32` or `1,64,64`, the value of `flag`. Throws `invalid_argument` for anything else.
[[nodiscard]] files::AxisExtents parse_extents(const std::string& flag, const std::string& text);

/// `chunks (4, 32), shards (8, 32), zstd:3`, or nothing.
[[nodiscard]] std::string storage_text(const files::ArrayHeader& array);

/// `raw or cifar10`: those that `--input-format` must name.
[[nodiscard]] std::string headerless_formats();
/// `.npy, .npz or .h5`.
[[nodiscard]] std::string writable_formats();

}  // namespace restride::cli
