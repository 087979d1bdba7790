#include <blosc.h>

#include <algorithm>

#include "files/codecs/compressors.hpp"

namespace restride::files {
namespace {

// The calls that end in `_ctx` share no state, and with one thread they start none.

std::size_t pack_blosc(const Codec& codec, ByteView from, std::span<std::byte> to, std::shared_ptr<void>& /*state*/) {
  if (from.size() > BLOSC_MAX_BUFFERSIZE) {
    return 0;
  }
  const int size =
      blosc_compress_ctx(codec.level, codec.shuffles, static_cast<std::size_t>(codec.element_size), from.size(),
                         from.data(), to.data(), from.size() + BLOSC_MAX_OVERHEAD, codec.inner.c_str(), 0, 1);
  return static_cast<std::size_t>(std::max(size, 0));
}

std::optional<std::size_t> unpack_blosc(const Codec& /*codec*/, ByteView from, std::span<std::byte> to,
                                        std::shared_ptr<void>& /*state*/) {
  std::size_t size = 0;
  if (blosc_cbuffer_validate(from.data(), from.size(), &size) != 0 || size > to.size() ||
      blosc_decompress_ctx(from.data(), to.data(), size, 1) != static_cast<int>(size)) {
    return std::nullopt;
  }
  return size;
}

}  // namespace

const Compressor blosc_library{pack_blosc, unpack_blosc};

}  // namespace restride::files
