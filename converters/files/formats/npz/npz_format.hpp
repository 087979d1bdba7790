#pragma once

#include <string>

#include "files/io/input_file.hpp"
#include "files/model/file_format.hpp"

namespace restride::files::npz {

/// NumPy's zip archive of .npy files.
extern const FileFormat format;

/// Whether the file starts with a zip member, or with the end of an archive that has none.
[[nodiscard]] inline bool is_zip(const InputFile& file) {
  const std::string head = file.peek(0, 4);
  return head == "PK\x03\x04" || head == "PK\x05\x06";
}

}  // namespace restride::files::npz
