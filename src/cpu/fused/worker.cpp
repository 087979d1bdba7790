#include "cpu/fused/worker.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cpu/machine.hpp"

namespace restride::cpu {
namespace {

void move_row(const ValueMap& values, const Row& row) {
  std::memcpy(row.destination, row.source, row.count * values.source_type().size());
  row.report(row.count);
}

template <class Word>
void swap_words(const std::byte* source, std::byte* destination, std::int64_t bytes, Word (*swap)(Word)) {
  for (std::int64_t at = 0; at < bytes; at += sizeof(Word)) {
    Word word = 0;
    std::memcpy(&word, source + at, sizeof word);
    word = swap(word);
    std::memcpy(destination + at, &word, sizeof word);
  }
}

template <class Real>
void fill(std::vector<Real>& table, const Piece& piece, const ValueMap& values, std::int64_t first_channel) {
  const std::size_t slots = piece.channels.size();
  table.resize(3 * slots);
  for (std::size_t slot = 0; slot < slots; ++slot) {
    const auto& [multiplier, subtrahend, divisor] = values.coefficients()[first_channel + piece.channels[slot]];
    table[slot] = static_cast<Real>(multiplier);
    table[slots + slot] = static_cast<Real>(subtrahend);
    table[2 * slots + slot] = static_cast<Real>(divisor);
  }
}

std::int64_t whole_lines(std::int64_t bytes) { return (bytes + cache_line - 1) / cache_line * cache_line; }

}  // namespace

Worker::Worker(const Pieces& pieces, const ValueMap& values, Caching caching)
    : pieces_(pieces),
      values_(values),
      kernel_(values.keeps_values() ? move_row : row_kernel(values)),
      caching_(caching),
      divides_(std::ranges::any_of(values.coefficients(), [](const auto& with) { return with.divisor != 1; })),
      tables_(pieces.shapes().size()) {
  std::int64_t gathered = 0;
  std::int64_t mapped = 0;
  std::int64_t staging = 0;
  std::int64_t outgoing = 0;
  for (const Piece& piece : pieces.shapes()) {
    gathered = std::max(gathered, whole_lines(piece.gathered_bytes));
    mapped = std::max(mapped, whole_lines(piece.mapped_bytes));
    outgoing = std::max(outgoing, std::ssize(piece.traffic.writes.offsets) * piece.traffic.pitch);
    staging = std::max({staging, piece.gather ? piece.gather->staging_bytes() : 0,
                        piece.scatter ? piece.scatter->staging_bytes() : 0});
  }
  memory_ = std::make_unique_for_overwrite<std::byte[]>(gathered + mapped + staging + 2 * outgoing + 3 * cache_line);
  gathered_ = memory_.get() + -reinterpret_cast<std::uintptr_t>(memory_.get()) % cache_line;
  mapped_ = gathered_ + gathered;
  // Streaming needs a spare line before each buffer.
  outgoing_[0] = mapped_ + mapped + cache_line;
  outgoing_[1] = outgoing_[0] + outgoing + cache_line;
  staging_ = outgoing_[1] + outgoing;
}

const std::byte* Worker::coefficients(const Pieces::Place& place) {
  Table& table = tables_[place.shape];
  if (std::exchange(table.channel, place.channel) != place.channel) {
    if (values_.in_float32()) {
      fill(table.singles, pieces_.shapes()[place.shape], values_, place.channel);
    } else {
      fill(table.doubles, pieces_.shapes()[place.shape], values_, place.channel);
    }
  }
  return values_.in_float32() ? std::as_bytes(std::span(table.singles)).data()
                              : std::as_bytes(std::span(table.doubles)).data();
}

const std::byte* Worker::in_native_order(const std::byte* row, std::int64_t count) {
  if (values_.swapped() == 1) {
    return row;
  }
  swapped_.resize(count * values_.source_type().size());
  const std::int64_t bytes = std::ssize(swapped_);
  if (values_.swapped() == 2) {
    swap_words<std::uint16_t>(row, swapped_.data(), bytes, [](std::uint16_t word) { return __builtin_bswap16(word); });
  } else if (values_.swapped() == 4) {
    swap_words<std::uint32_t>(row, swapped_.data(), bytes, [](std::uint32_t word) { return __builtin_bswap32(word); });
  } else {
    swap_words<std::uint64_t>(row, swapped_.data(), bytes, [](std::uint64_t word) { return __builtin_bswap64(word); });
  }
  return swapped_.data();
}

void Worker::map_rows(const Pieces::Place& place, const std::byte* input, std::byte* output) {
  const Piece& piece = pieces_.shapes()[place.shape];
  const std::byte* table = piece.channels.empty() ? nullptr : coefficients(place);
  const std::int64_t slot_bytes = values_.in_float32() ? sizeof(float) : sizeof(double);
  const bool streams = caching_ == Caching::streamed && !piece.scatter && !piece.traffic.staged;
  const RowKernel kernel = piece.source_step == 1 ? kernel_ : channel_kernel(values_);
  Pacer pacer(pipeline_);
  for (const Piece::RowStart& start : piece.rows) {
    kernel(values_,
           {in_native_order(input + start.input, piece.row_length), output + start.output, piece.row_length,
            table == nullptr ? nullptr : table + start.slot * slot_bytes, std::ssize(piece.channels), piece.period,
            divides_, streams, piece.traffic.reads.offsets.empty() ? nullptr : &pacer, piece.source_step});
  }
}

void Worker::run_piece(const Pieces::Place& place, const std::byte* input, std::byte* output) {
  const Piece& piece = pieces_.shapes()[place.shape];
  if (piece.gather) {
    piece.gather->run(input, gathered_, staging_, pipeline_);
    input = gathered_;
  }
  if (std::exchange(last_, &piece) != &piece && piece.maps_among_zeros) {
    fill_memory(mapped_, piece.mapped_bytes, values_.fill(), values_.destination_type().size());
  }
  if (!piece.rows.empty()) {
    map_rows(place, input, piece.scatter ? mapped_ : output);
    input = mapped_;
  }
  if (piece.scatter) {
    piece.scatter->run(input, output, staging_, pipeline_);
  }
}

std::int64_t Worker::run(std::int64_t begin, std::int64_t end, const std::byte* source, std::byte* destination,
                         bool prefetches) {
  const auto input = [&](const Pieces::Place& place) { return source + place.source * values_.source_type().size(); };
  const auto result = [&](const Pieces::Place& place) {
    return destination + place.destination * values_.destination_type().size();
  };
  std::int64_t bytes = 0;
  Pieces::Place next = pieces_.place(begin);
  for (std::int64_t index = begin; index < end; ++index) {
    const Pieces::Place place = std::exchange(next, pieces_.place(index + 1));
    const Tile& traffic = pieces_.shapes()[place.shape].traffic;
    std::byte* output = result(place);
    if (prefetches && index + 1 < end) {
      pipeline_.prefetch(pieces_.shapes()[next.shape].traffic, input(next), result(next));
    }
    run_piece(place, input(place), traffic.staged ? outgoing_[index % 2] : output);
    pipeline_.drain();
    bytes += traffic.bytes;
    if (traffic.staged) {
      const bool continued = index + 1 < end && result(next) == output + traffic.writes.bytes &&
                             pieces_.shapes()[next.shape].traffic.writes.offsets == traffic.writes.offsets;
      pipeline_.stream(traffic, outgoing_[index % 2], output, continued);
    }
  }
  if (caching_ == Caching::streamed) {
    pipeline_.drain();
    finish_streaming();
  }
  return bytes;
}

}  // namespace restride::cpu
