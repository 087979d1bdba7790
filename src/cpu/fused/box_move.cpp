#include "cpu/fused/box_move.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/machine.hpp"
#include "cpu/move/kernels.hpp"
#include "cpu/odometer.hpp"

namespace restride::cpu {

void fill_memory(std::byte* memory, std::int64_t bytes, std::uint64_t fill, std::int64_t element_size) {
  if (fill == 0 || element_size == 1) {
    std::memset(memory, static_cast<std::uint8_t>(fill), bytes);
    return;
  }
  for (std::int64_t size = element_size; size < 8; size *= 2) {
    fill |= fill << 8 * size;
  }
  std::int64_t at = 0;
  for (; at + 8 <= bytes; at += 8) {
    std::memcpy(memory + at, &fill, 8);
  }
  std::memcpy(memory + at, &fill, bytes - at);
}

BoxFill::BoxFill(const Part& box, std::int64_t element_size, std::uint64_t fill)
    : element_size_(element_size), fill_(fill) {
  Part whole{.loops = box.loops, .zeros = true};
  whole.simplify();
  if (!whole.loops.empty() && whole.loops.back().destination_stride == 1) {
    run_ = whole.loops.back().extent;
    whole.loops.pop_back();
  }
  for (const FusedLoop& loop : whole.loops) {
    loops_.push_back({loop.extent, 0, loop.destination_stride * element_size});
  }
}

std::int64_t BoxFill::size() const { return run_ * volume(loops_); }

void BoxFill::run(std::byte* destination, std::int64_t begin, std::int64_t end) const {
  Odometer row(loops_, begin / run_);
  for (std::int64_t start = begin - begin % run_; start < end; start += run_, row.advance()) {
    const std::int64_t first = std::max(start, begin);
    fill_memory(destination + row.destination() + (first - start) * element_size_,
                (std::min(start + run_, end) - first) * element_size_, fill_, element_size_);
  }
}

BoxMove::BoxMove(const Part& box, std::int64_t element_size, std::uint64_t fill) {
  if (box.pads() && fill == 0 && has_vector_kernels()) {
    pixels_ = PixelPad::find(box, element_size);
  }
  if (pixels_) {
    return;
  }
  const Plan plan = box.plain(element_size);
  tile_ = Tile(plan.loops(), plan.run_bytes(), Caching::cached);
  source_offset_ = box.source_offset * element_size + plan.source_offset();
  destination_offset_ = box.destination_offset * element_size + plan.destination_offset();
  source_reach_ = source_offset_ + plan.run_bytes();
  for (const Loop& loop : plan.loops()) {
    source_reach_ += std::max<std::int64_t>(0, (loop.extent - 1) * loop.source_stride);
  }
  if (box.pads()) {
    padding_.emplace(box, element_size, fill);
  }
}

std::int64_t BoxMove::staging_bytes() const { return std::ssize(tile_.writes.offsets) * tile_.pitch; }

void BoxMove::run(const std::byte* source, std::byte* destination, std::byte* staging, Pipeline& pipeline) const {
  if (pixels_) {
    pixels_->run(source, destination, pipeline);
    return;
  }
  if (padding_) {
    padding_->run(destination, 0, padding_->size());
  }
  destination += destination_offset_;
  std::byte* output = tile_.staged ? staging : destination;
  if (tile_.kernel == Kernel::elements) {
    move_elements(tile_, source + source_offset_, output, pipeline);
  } else {
    move_vectors(tile_, source + source_offset_, source + source_reach_, output, pipeline);
  }
  for (std::size_t i = 0; i < tile_.writes.offsets.size(); ++i) {
    std::memcpy(destination + tile_.writes.offsets[i], staging + i * tile_.pitch, tile_.writes.bytes);
  }
}

}  // namespace restride::cpu
