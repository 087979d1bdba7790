#pragma once

#include "files/model/file_format.hpp"

namespace restride::files::pytorch {

/// What `torch.save` writes: a zip archive, or before PyTorch 1.6 a row of pickles and then the storages.
extern const FileFormat format;
/// An index like that of safetensors, whose shards are such files.
extern const FileFormat sharded_format;

/// The older format opens with a pickle of this number.
[[nodiscard]] inline bool is_legacy(const InputFile& file) {
  const std::string head = file.peek(0, 32);
  return head.starts_with('\x80') && head.find("\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19") != std::string::npos;
}

/// Whether it starts as PyTorch's own files do.
[[nodiscard]] inline bool starts_as_checkpoint(const InputFile& file) {
  return is_legacy(file) || first_zip_member(file).ends_with("/data.pkl");
}

}  // namespace restride::files::pytorch
