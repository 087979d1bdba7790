#include "files/stream/chunks.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstring>

#include "files/io/workers.hpp"
#include "files/plan/move.hpp"
#include "restride/tensor_view.hpp"

namespace restride::files {
namespace {

/// The parts of a box that lie in one chunk each.
class Pieces {
 public:
  Pieces(const Box& box, const Extents& chunk) : box_(&box), chunks_{box.count, chunk}, origin_(box.start) {
    for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
      chunks_.shape[axis] += origin_[axis] % chunk[axis];
      origin_[axis] -= origin_[axis] % chunk[axis];
    }
  }

  [[nodiscard]] std::int64_t size() const { return chunks_.size(); }
  [[nodiscard]] Box operator[](std::int64_t number) const {
    Box piece = chunks_[number];
    std::ranges::transform(piece.start, origin_, piece.start.begin(), std::plus());
    return intersection(piece, *box_);
  }

 private:
  const Box* box_;
  Grid chunks_;
  Extents origin_;
};

/// The elements of `piece`, in memory whose first element is that at `origin`.
template <class Byte>
TensorView view_of(const Box& piece, Byte* data, const Extents& origin, const Extents& strides, std::int64_t size) {
  for (std::size_t axis = 0; axis < origin.size(); ++axis) {
    data += (piece.start[axis] - origin[axis]) * strides[axis] * size;
  }
  return {data, DType::opaque(size), Layout(placeholder_axes(origin.size()), piece.count, strides)};
}

ChunkGrid completed(ChunkGrid grid) {
  grid.fill.resize(static_cast<std::size_t>(grid.element_size));
  grid.strides = grid.strides.empty() ? dense_strides(grid.tile) : grid.strides;
  return grid;
}

/// Starting a thread costs about as much as storing one small chunk.
int threads_for(const Pieces& pieces, std::size_t most) {
  return static_cast<int>(std::min(static_cast<std::size_t>(pieces.size()), most));
}

}  // namespace

// A library's own state takes up to about 1 MiB. Stored bytes seldom fill the second buffer.
std::int64_t worker_bytes(std::int64_t chunk_bytes) { return chunk_bytes / 2 * 3 + (1 << 20); }

int ChunkGrid::workers(const Budget& budget) const {
  const std::int64_t each = worker_bytes(static_cast<std::int64_t>(chunk_bytes()));
  return static_cast<int>(std::clamp<std::int64_t>(budget.memory / each, 1, std::max(budget.threads, 1)));
}

Access ChunkGrid::access(const Budget& budget) const {
  return {Access::Kind::chunked, tile, 4 * workers(budget) * static_cast<std::int64_t>(chunk_bytes())};
}

ChunkReader::ChunkReader(ChunkGrid grid, const Budget& budget, Fetch fetch)
    : grid_(completed(std::move(grid))),
      fetch_(std::move(fetch)),
      coders_(static_cast<std::size_t>(grid_.workers(budget))),
      most_kept_(std::max<std::size_t>(static_cast<std::size_t>(budget.memory) / 2 / (grid_.chunk_bytes() + 4096), 1)) {
}

std::shared_ptr<const ChunkReader::Kept> ChunkReader::find(std::int64_t number) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = kept_.find(number); found != kept_.end()) {
    return found->second;
  }
  // Room is made before the next chunk is decoded, so that two huge ones are never held.
  for (; kept_.size() >= most_kept_; kept_order_.pop_front()) {
    kept_.erase(kept_order_.front());
  }
  return nullptr;
}

void ChunkReader::keep(std::int64_t number, Kept chunk) {
  const std::scoped_lock lock(mutex_);
  kept_.emplace(number, std::make_shared<const Kept>(std::move(chunk)));
  kept_order_.push_back(number);
}

void ChunkReader::read(const Box& box, std::span<std::byte> buffer) {
  const Pieces pieces(box, grid_.tile);
  const Extents strides = dense_strides(box.count);
  const std::int64_t size = grid_.element_size;
  for_each_parallel(pieces.size(), threads_for(pieces, coders_.size()), [&](std::int64_t item, int worker) {
    const Box piece = pieces[item];
    const std::int64_t number = grid_.number_at(piece.start);
    const Box chunk = grid_[number];
    const TensorView to = view_of(piece, buffer.data(), box.start, strides, size);
    const auto kept = find(number);
    const std::optional<ByteView> bytes = kept ? kept->bytes : fetch_(chunk.start, coders_[worker], worker);
    if (!bytes) {
      view_of(piece, grid_.fill.data(), piece.start, Extents(strides.size()), size).copy_to(to, {.threads = 1});
      return;
    }
    view_of(piece, bytes->data(), chunk.start, grid_.strides, size).copy_to(to, {.threads = 1});
    if (!kept && piece.count != chunk.count) {
      keep(number, {coders_[worker].release(*bytes), *bytes});
    }
  });
}

ChunkWriter::ChunkWriter(ChunkGrid grid, const Budget& budget, Target target)
    : grid_(completed(std::move(grid))),
      target_(std::move(target)),
      coders_(static_cast<std::size_t>(grid_.workers(budget))) {}

ByteView ChunkWriter::gather(const Box& piece, const Box& box, ByteView bytes, Coder& coder, Partial& whole) {
  const std::int64_t number = grid_.number_at(piece.start);
  const Box chunk = grid_[number];
  const std::int64_t size = grid_.element_size;
  const bool is_part = piece.count != chunk.count;
  if (is_part) {
    const std::scoped_lock lock(mutex_);
    if (auto entry = partial_.extract(number)) {
      whole = std::move(entry.mapped());
    }
  }
  if (whole.bytes.empty()) {
    whole.bytes = is_part ? whole.owner.take(grid_.chunk_bytes()) : coder.room(grid_.chunk_bytes());
    if (piece.count != grid_.tile) {
      const Box all = Box::whole({product(grid_.tile)});
      view_of(all, grid_.fill.data(), {0}, {0}, size)
          .copy_to(view_of(all, whole.bytes.data(), {0}, {1}, size), {.threads = 1});
    }
  }
  view_of(piece, bytes.data(), box.start, dense_strides(box.count), size)
      .copy_to(view_of(piece, whole.bytes.data(), chunk.start, grid_.strides, size), {.threads = 1});
  whole.elements += piece.elements();
  if (whole.elements == chunk.elements()) {
    return whole.bytes;
  }
  const std::scoped_lock lock(mutex_);
  partial_.emplace(number, std::move(whole));
  return {};
}

ByteView ChunkWriter::encode(const Extents& corner, ByteView elements, Coder& coder) const {
  const std::size_t size = grid_.fill.size();
  if (elements.empty()) {
    return {};
  }
  if (target_.omits_fill && std::memcmp(elements.data(), grid_.fill.data(), size) == 0 &&
      std::memcmp(elements.data(), elements.data() + size, elements.size() - size) == 0) {
    if (target_.omit) {
      target_.omit(corner);
    }
    return {};
  }
  return target_.encode(corner, elements, coder);
}

void ChunkWriter::write(const Box& box, ByteView bytes) {
  const Pieces pieces(box, grid_.tile);
  std::condition_variable changed;
  std::int64_t turn = 0;
  bool failed = false;
  for_each_parallel(pieces.size(), threads_for(pieces, coders_.size()), [&](std::int64_t item, int worker) {
    try {
      const Box piece = pieces[item];
      const Extents corner = grid_[grid_.number_at(piece.start)].start;
      Partial whole;
      const ByteView stored = encode(corner, gather(piece, box, bytes, coders_[worker], whole), coders_[worker]);
      if (target_.in_order) {
        std::unique_lock lock(mutex_);
        changed.wait(lock, [&] { return turn == item || failed; });
        if (failed) {
          return;
        }
      }
      if (!stored.empty()) {
        target_.store(corner, stored);
      }
      const std::scoped_lock lock(mutex_);
      ++turn;
      changed.notify_all();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failed = true;
      changed.notify_all();
      throw;
    }
  });
}

void ChunkWriter::finish() {
  for (const auto& [number, chunk] : partial_) {
    const Extents corner = grid_[number].start;
    if (const ByteView stored = encode(corner, chunk.bytes, coders_.front()); !stored.empty()) {
      target_.store(corner, stored);
    }
  }
  partial_.clear();
}

}  // namespace restride::files
