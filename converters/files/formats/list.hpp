#pragma once

#include <span>
#include <string>
#include <string_view>

#include "files/model/file_format.hpp"

namespace restride::files {

using Formats = std::span<const FileFormat* const>;

/// The one list of formats.
[[nodiscard]] Formats all_formats();

/// The format that recognises the folder `path` as one store, or null.
[[nodiscard]] const FileFormat* folder_format(const std::string& path, Formats among = all_formats());

/// Chooses by `options.format`, or else by content. Throws if restride cannot read the file, saying what it is if
/// that can be told, or if `options` describe what its header states.
[[nodiscard]] const FileFormat& input_format(const InputFile& file, const ReadOptions& options = {});

/// The format that recognises `file`, or null.
[[nodiscard]] const FileFormat* recognised_format(const InputFile& file);

/// The end of `path` that chooses a format for writing, in small letters. Empty if there is none.
[[nodiscard]] std::string_view writable_extension(const std::string& path);

/// For messages: an extension of each format that holds several arrays in one file, as in ".npz or .h5".
[[nodiscard]] std::string extensions_for_many();

/// Chooses by extension. Throws if restride writes no such files.
[[nodiscard]] const FileFormat& output_format(const std::string& path);

}  // namespace restride::files
