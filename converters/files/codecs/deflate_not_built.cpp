// Without libdeflate, zlib does the same at about a third of the speed.
#include <zlib.h>

#include <algorithm>
#include <new>

#include "files/codecs/compressors.hpp"

namespace restride::files {
namespace {

int window_of(const Codec& codec) { return MAX_WBITS + (codec.kind == Codec::Kind::gzip ? 16 : 0); }

/// Runs one stream to its end, and takes what it used off both spans. zlib counts in 32 bits.
bool run(z_stream& stream, int (*step)(z_streamp, int), int last_flush, ByteView& from, std::span<std::byte>& to) {
  constexpr std::size_t most = std::size_t{1} << 30;
  int status = Z_OK;
  while (status == Z_OK) {
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(from.data()));
    stream.next_out = reinterpret_cast<Bytef*>(to.data());
    const uInt given = stream.avail_in = static_cast<uInt>(std::min(from.size(), most));
    const uInt room = stream.avail_out = static_cast<uInt>(std::min(to.size(), most));
    status = step(&stream, given == from.size() ? last_flush : Z_NO_FLUSH);
    from = from.subspan(given - stream.avail_in);
    to = to.subspan(room - stream.avail_out);
  }
  return status == Z_STREAM_END;
}

std::size_t pack(const Codec& codec, ByteView from, std::span<std::byte> to, std::shared_ptr<void>& /*state*/) {
  z_stream stream{};
  if (deflateInit2(&stream, codec.level, Z_DEFLATED, window_of(codec), 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::span rest = to;
  const bool ended = run(stream, deflate, Z_FINISH, from, rest);
  deflateEnd(&stream);
  return ended ? to.size() - rest.size() : 0;
}

std::optional<std::size_t> unpack(const Codec& codec, ByteView from, std::span<std::byte> to,
                                  std::shared_ptr<void>& /*state*/) {
  z_stream stream{};
  if (inflateInit2(&stream, window_of(codec)) != Z_OK) {
    throw std::bad_alloc();
  }
  std::span rest = to;
  bool ended = false;
  do {
    inflateReset(&stream);
    ended = run(stream, inflate, Z_NO_FLUSH, from, rest);
  } while (ended && codec.kind == Codec::Kind::gzip && !from.empty() && from.front() != std::byte{});
  inflateEnd(&stream);
  return ended ? std::optional(to.size() - rest.size()) : std::nullopt;
}

}  // namespace

const Compressor deflate_library{pack, unpack};

std::uint32_t zip_checksum(std::uint32_t sum, ByteView bytes) {
  return static_cast<std::uint32_t>(crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace restride::files
