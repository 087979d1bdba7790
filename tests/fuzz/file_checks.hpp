#pragma once

#include "files/model/file_format.hpp"
#include "fuzz/checks.hpp"

namespace restride::fuzz {

/// Writes a file into a folder that is this process's own and goes when it exits. Returns its path.
std::string put_file(const std::string& name, std::string_view bytes);

/// The lowest `count` bytes of `value`.
[[nodiscard]] std::string little_endian(std::uint64_t value, int count);

/// Requires that the message is fit for a terminal, and that no read was tried past the end of a file.
void check_refusal(const Error& error);

/// Null if the format refuses the file.
[[nodiscard]] std::unique_ptr<files::Reader> open_unless_refused(const files::FileFormat& format,
                                                                 const files::InputFile& file);

/// All the bytes of a movable array, after requiring that it has at most `limit` of them.
[[nodiscard]] std::string read_array(files::Reader& reader, std::size_t array, std::size_t limit);

}  // namespace restride::fuzz
