#include <libdeflate.h>

#include <new>

#include "files/codecs/compressors.hpp"

namespace restride::files {
namespace {

std::size_t pack(const Codec& codec, ByteView from, std::span<std::byte> to, std::shared_ptr<void>& state) {
  if (!state) {
    state.reset(libdeflate_alloc_compressor(codec.level), libdeflate_free_compressor);
  }
  if (!state) {
    throw std::bad_alloc();
  }
  return (codec.kind == Codec::Kind::gzip ? libdeflate_gzip_compress : libdeflate_zlib_compress)(
      static_cast<libdeflate_compressor*>(state.get()), from.data(), from.size(), to.data(), to.size());
}

std::optional<std::size_t> unpack(const Codec& codec, ByteView from, std::span<std::byte> to,
                                  std::shared_ptr<void>& state) {
  if (!state) {
    state.reset(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  }
  if (!state) {
    throw std::bad_alloc();
  }
  const bool is_gzip = codec.kind == Codec::Kind::gzip;
  std::size_t done = 0;
  do {
    std::size_t taken = 0;
    std::size_t given = 0;
    if ((is_gzip ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex)(
            static_cast<libdeflate_decompressor*>(state.get()), from.data(), from.size(), to.data() + done,
            to.size() - done, &taken, &given) != LIBDEFLATE_SUCCESS) {
      return std::nullopt;
    }
    from = from.subspan(taken);
    done += given;
  } while (is_gzip && !from.empty() && from.front() != std::byte{});  // Another member follows.
  return done;
}

}  // namespace

const Compressor deflate_library{pack, unpack};

std::uint32_t zip_checksum(std::uint32_t sum, ByteView bytes) {
  return libdeflate_crc32(sum, bytes.data(), bytes.size());
}

}  // namespace restride::files
