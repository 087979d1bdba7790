#pragma once

#include <array>

#include "files/codecs/gzip.hpp"
#include "files/model/file_format.hpp"

namespace restride::files::nifti {

/// NIfTI-1 and NIfTI-2, gzipped or not.
extern const FileFormat format;

[[nodiscard]] inline bool recognises(const InputFile& file) {
  std::array<char, 348> head{};
  if (!gzip::Bytes(file).read(0, std::as_writable_bytes(std::span(head)))) {
    return false;
  }
  const auto is_magic = [&](std::size_t at, char version) {
    return head[at] == 'n' && (head[at + 1] == '+' || head[at + 1] == 'i') && head[at + 2] == version &&
           head[at + 3] == 0;
  };
  return is_magic(344, '1') || is_magic(4, '2');
}

}  // namespace restride::files::nifti
