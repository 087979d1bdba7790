#pragma once

#include "files/model/file_format.hpp"

namespace restride::files::tiff {

/// TIFF and BigTIFF, with the axes of ImageJ, OME and tifffile.
extern const FileFormat format;

[[nodiscard]] inline bool recognises(const InputFile& file) {
  using namespace std::string_view_literals;
  const std::string head = file.peek(0, 4);
  return head == "II*\0"sv || head == "MM\0*"sv || head == "II+\0"sv || head == "MM\0+"sv;
}

[[nodiscard]] std::unique_ptr<Reader> open(const InputFile& file, const ReadOptions& options);

}  // namespace restride::files::tiff
