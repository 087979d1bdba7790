#pragma once

#include <cstdint>
#include <functional>

#include "files/plan/selection.hpp"

namespace restride::files {

/// Throws `io` unless each movable array of `plan` is in `written`, which is to become `path`, with its shape, its
/// record and its elements. An array that `writer` claimed may be absent.
///
/// `written` is the finished temporary file, opened as any input would be. `input` casts, normalises, pads, splits,
/// joins and reorders again; beyond that, the check shares no kernel and no schedule with the conversion. Each file is
/// read once in its own order, and gives a 64-bit sum of a hash of every element with its place in the output. Of the
/// chunks that neither file has ever written, one is read. `advance` gets the bytes of each read.
void verify(Reader& input, const FilePlan& plan, const Writer& writer, Reader& written, const std::string& path,
            const FileFormat& format, std::int64_t memory, const std::function<void(std::int64_t)>& advance);

}  // namespace restride::files
