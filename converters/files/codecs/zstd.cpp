#include <zstd.h>

#include <new>

#include "files/codecs/compressors.hpp"

namespace restride::files {
namespace {

// One call for the whole frame puts its size in the header, which HDF5's filter and numcodecs need.
std::size_t pack_zstd(const Codec& codec, ByteView from, std::span<std::byte> to, std::shared_ptr<void>& state) {
  if (!state) {
    state.reset(ZSTD_createCCtx(), ZSTD_freeCCtx);
  }
  auto* context = static_cast<ZSTD_CCtx*>(state.get());
  if (context == nullptr) {
    throw std::bad_alloc();
  }
  ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, codec.level);
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, codec.checksum ? 1 : 0);
  const std::size_t size = ZSTD_compress2(context, to.data(), to.size(), from.data(), from.size());
  return ZSTD_isError(size) != 0 ? 0 : size;
}

std::optional<std::size_t> unpack_zstd(const Codec& /*codec*/, ByteView from, std::span<std::byte> to,
                                       std::shared_ptr<void>& state) {
  if (!state) {
    state.reset(ZSTD_createDCtx(), ZSTD_freeDCtx);
  }
  if (!state) {
    throw std::bad_alloc();
  }
  const std::size_t size =
      ZSTD_decompressDCtx(static_cast<ZSTD_DCtx*>(state.get()), to.data(), to.size(), from.data(), from.size());
  return ZSTD_isError(size) != 0 ? std::nullopt : std::optional(size);
}

}  // namespace

const Compressor zstd_library{pack_zstd, unpack_zstd};

}  // namespace restride::files
