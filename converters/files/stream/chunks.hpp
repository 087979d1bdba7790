#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "files/codecs/codec.hpp"
#include "files/model/reader.hpp"

// Between boxes and the chunks of a format, on as many threads as the memory allows.
namespace restride::files {

/// What one thread holds as it encodes or decodes chunks of this size.
[[nodiscard]] std::int64_t worker_bytes(std::int64_t chunk_bytes);

/// An array as chunks of one shape, also at its edges. Axes are the stored ones, and at most `max_rank`.
struct ChunkGrid : Grid {
  std::int64_t element_size = 1;
  /// One element: what an absent chunk holds, and a chunk beyond the array's edge. Empty means zeros.
  std::vector<std::byte> fill{};
  /// Within a chunk, in elements. Empty means row-major.
  Extents strides{};
  /// The elements that a chunk has beyond those of `tile`.
  std::int64_t spare = 0;

  [[nodiscard]] std::size_t chunk_bytes() const {
    return static_cast<std::size_t>((product(tile) + spare) * element_size);
  }
  /// How many threads may each hold a chunk and its stored bytes.
  [[nodiscard]] int workers(const Budget& budget) const;
  /// With boxes that are large enough to keep those threads busy.
  [[nodiscard]] Access access(const Budget& budget) const;
};

class ChunkReader {
 public:
  /// Gives the elements of the chunk that starts at `corner`, in the coder's room, or nothing if it is absent. Threads
  /// call it at once, each with its own number.
  using Fetch = std::function<std::optional<ByteView>(const Extents& corner, Coder& coder, int worker)>;

  ChunkReader(ChunkGrid grid, const Budget& budget, Fetch fetch);

  void read(const Box& box, std::span<std::byte> buffer);

 private:
  struct Kept {
    ByteBuffer owner;
    ByteView bytes;
  };

  [[nodiscard]] std::shared_ptr<const Kept> find(std::int64_t number);
  void keep(std::int64_t number, Kept chunk);

  ChunkGrid grid_;
  Fetch fetch_;
  std::vector<Coder> coders_;
  /// The last chunks of which only a part was wanted, as the rest usually follows.
  std::size_t most_kept_;
  std::mutex mutex_;
  std::map<std::int64_t, std::shared_ptr<const Kept>> kept_;
  std::deque<std::int64_t> kept_order_;
};

class ChunkWriter {
 public:
  struct Target {
    /// Gives the bytes to store for a chunk's elements. Threads call it at once.
    std::function<ByteView(const Extents& corner, ByteView elements, Coder& coder)> encode;
    std::function<void(const Extents& corner, ByteView stored)> store;
    /// Whether `store` gets one chunk at a time, in the order in which they became whole. If not, threads call it at
    /// once.
    bool in_order = true;
    /// Whether a chunk that holds only the fill value is left out.
    bool omits_fill = false;
    /// Hears of each that is. Threads call it at once.
    std::function<void(const Extents& corner)> omit{};
  };

  ChunkWriter(ChunkGrid grid, const Budget& budget, Target target);

  /// Each element comes at most once. A chunk is held until it is whole, so boxes should be whole chunks.
  void write(const Box& box, ByteView bytes);
  /// Stores the chunks that are not whole.
  void finish();

 private:
  struct Partial {
    ByteBuffer owner;
    std::span<std::byte> bytes;
    std::int64_t elements = 0;
  };

  /// The chunk with `piece` in it, or nothing if it still lacks elements.
  [[nodiscard]] ByteView gather(const Box& piece, const Box& box, ByteView bytes, Coder& coder, Partial& whole);
  /// Nothing for a chunk that is left out.
  [[nodiscard]] ByteView encode(const Extents& corner, ByteView elements, Coder& coder) const;

  ChunkGrid grid_;
  Target target_;
  std::vector<Coder> coders_;
  std::mutex mutex_;
  std::map<std::int64_t, Partial> partial_;
};

}  // namespace restride::files
