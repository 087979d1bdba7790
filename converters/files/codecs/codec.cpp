#include "files/codecs/codec.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "files/codecs/compressors.hpp"
#include "restride/error.hpp"
#include "restride/tensor_view.hpp"

namespace restride::files {
namespace {

using Kind = Codec::Kind;

constexpr std::size_t checksum_bytes = 4;

const Compressor& library_of(const Codec& codec) {
  return codec.kind == Kind::zstd ? zstd_library : codec.kind == Kind::blosc ? blosc_library : deflate_library;
}

const Compressor& built_library_of(const Codec& codec) {
  if (const char* package = codec.missing()) {
    throw Error(ErrorCode::unsupported,
                "this restride was built without " + codec.name() + "; install " + package + ", and build it again");
  }
  return library_of(codec);
}

std::size_t packed_limit(std::size_t size) { return size + size / 16 + 1024; }

/// Puts the first bytes of all elements first, then the second, and so on; or the reverse.
void shuffle(ByteView from, std::span<std::byte> to, std::int64_t size, bool back) {
  using Pair = std::array<std::int64_t, 2>;
  const Pair shape{std::ssize(from) / size, size};
  const Layout elements("EB", shape, Pair{size, 1});
  const Layout planes("EB", shape, Pair{1, shape[0]});
  TensorView(from.data(), DType::opaque(1), back ? planes : elements)
      .copy_to(TensorView(to.data(), DType::opaque(1), back ? elements : planes), {.threads = 1});
  std::copy(from.begin() + shape[0] * size, from.end(), to.begin() + shape[0] * size);
}

std::uint32_t crc32c(ByteView bytes) {
  static constexpr auto table = [] {
    std::array<std::uint32_t, 256> entries{};
    for (std::uint32_t byte = 0; byte < entries.size(); ++byte) {
      entries[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) {
        entries[byte] = entries[byte] >> 1U ^ ((entries[byte] & 1U) != 0 ? 0x82f63b78U : 0);
      }
    }
    return entries;
  }();
  std::uint32_t sum = ~0U;
  for (const std::byte byte : bytes) {
    sum = sum >> 8U ^ table[(sum ^ std::to_integer<std::uint32_t>(byte)) & 0xffU];
  }
  return ~sum;
}

/// As HDF5 has it: over big-endian words, and with 65535 rather than 0 for a sum that is a multiple of that.
std::uint32_t fletcher32(ByteView bytes) {
  const auto reduced = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 0xffff + 1; };
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  while (!bytes.empty()) {
    const std::size_t size = std::min(bytes.size(), std::size_t{1} << 20);
    for (std::size_t at = 0; at < size; at += 2) {
      low +=
          std::to_integer<unsigned>(bytes[at]) << 8U | (at + 1 < size ? std::to_integer<unsigned>(bytes[at + 1]) : 0);
      high += low;
    }
    low = reduced(low);
    high = reduced(high);
    bytes = bytes.subspan(size);
  }
  return static_cast<std::uint32_t>(high << 16U | low);
}

std::uint32_t checksum_of(const Codec& codec, ByteView bytes) {
  return codec.kind == Kind::crc32c ? crc32c(bytes) : fletcher32(bytes);
}

}  // namespace

std::string Codec::name() const {
  return std::array{"gzip", "zlib", "zstd", "blosc", "shuffle", "crc32c", "fletcher32"}[static_cast<int>(kind)];
}

std::string Codec::to_string() const {
  return name() + (compresses() ? std::string(":").append(std::to_string(level)) : "") +
         (kind == Kind::blosc ? " (" + inner + ")" : "");
}

const char* Codec::missing() const noexcept { return compresses() ? library_of(*this).missing : nullptr; }

Codec Codec::usual(Kind kind) { return {.kind = kind, .level = kind == Kind::zstd ? 3 : kind == Kind::blosc ? 5 : 4}; }

std::span<std::byte> ByteBuffer::take(std::size_t size) {
  if (!data_ || size > capacity_) {
    data_.reset();
    capacity_ = packed_limit(size);  // So that one chunk's elements and the next one's stored bytes both fit.
    data_ = std::make_unique_for_overwrite<std::byte[]>(capacity_);
  }
  return {data_.get(), size};
}

bool ByteBuffer::holds(ByteView bytes) const noexcept {
  return data_ && !std::less()(bytes.data(), data_.get()) && !std::less()(data_.get() + capacity_, bytes.data());
}

std::span<std::byte> Coder::room(std::size_t size, ByteView kept) {
  return buffers_[buffers_[0].holds(kept) ? 1 : 0].take(size);
}

ByteBuffer Coder::release(ByteView bytes) { return std::exchange(buffers_[buffers_[0].holds(bytes) ? 0 : 1], {}); }

ByteView Coder::encode(const Codecs& codecs, ByteView bytes) {
  for (const Codec& codec : codecs) {
    const std::span to = room(packed_limit(bytes.size()), bytes);
    std::size_t size = bytes.size();
    if (codec.compresses()) {
      std::shared_ptr<void>& state = states_[static_cast<int>(codec.kind)];
      if (std::exchange(level_, codec.level) != codec.level) {
        state.reset();
      }
      size = built_library_of(codec).pack(codec, bytes, to, state);
      if (size == 0) {
        throw Error(ErrorCode::unsupported, codec.to_string() + " cannot compress a chunk of " +
                                                std::to_string(bytes.size()) + " bytes; choose another compression");
      }
    } else if (codec.is_checksum()) {
      const std::uint32_t sum = checksum_of(codec, bytes);
      std::memcpy(&*std::ranges::copy(bytes, to.begin()).out, &sum, checksum_bytes);
      size += checksum_bytes;
    } else {
      shuffle(bytes, to, codec.element_size, false);
    }
    bytes = to.first(size);
  }
  return bytes;
}

ByteView Coder::decode(const Codecs& codecs, ByteView bytes, std::size_t limit) {
  for (std::size_t step = codecs.size(); step-- > 0;) {
    const Codec& codec = codecs[step];
    if (codec.is_checksum()) {
      const std::size_t size = bytes.size() - std::min(bytes.size(), checksum_bytes);
      const std::uint32_t sum = checksum_of(codec, bytes.first(size));
      if (bytes.size() < checksum_bytes || std::memcmp(&sum, &bytes[size], checksum_bytes) != 0) {
        throw Error(ErrorCode::bad_file, "its " + codec.name() + " checksum is wrong");
      }
      bytes = bytes.first(size);
    } else if (codec.compresses()) {
      const std::span to = room(step == 0 ? limit : packed_limit(limit), bytes);
      const auto size = built_library_of(codec).unpack(codec, bytes, to, states_[4 + static_cast<int>(codec.kind)]);
      if (!size) {
        throw Error(ErrorCode::bad_file, "its " + codec.name() + " data is damaged, or unpacks to too many bytes");
      }
      bytes = to.first(*size);
    } else {
      const std::span to = room(bytes.size(), bytes);
      shuffle(bytes, to, codec.element_size, true);
      bytes = to;
    }
  }
  return bytes;
}

}  // namespace restride::files
