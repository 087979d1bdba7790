#include "files/stream/transfer.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "files/model/array_info.hpp"
#include "files/plan/recast.hpp"
#include "files/stream/pipeline.hpp"
#include "files/stream/scratch.hpp"
#include "files/stream/sparse_tiles.hpp"
#include "files/stream/split_shape.hpp"

namespace restride::files {
namespace {

/// Cuts `box` down to what lies within `shape`, which lacks its last axes or not, and closes the gaps in `bytes`.
/// Returns false if nothing is left.
bool crop(Box& box, const Extents& shape, std::int64_t size, std::byte* bytes) {
  Box kept = Box::whole(box.count);
  for (std::size_t axis = 0; axis < box.count.size(); ++axis) {
    const std::int64_t room = (axis < shape.size() ? shape[axis] : 1) - box.start[axis];
    kept.count[axis] = std::clamp<std::int64_t>(room, 0, box.count[axis]);
  }
  std::byte* next = bytes;
  if (kept.count != box.count) {
    for_each_run(box.count, kept, [&](std::int64_t first, std::int64_t count) {
      std::memmove(next, bytes + first * size, static_cast<std::size_t>(count * size));
      next += count * size;
    });
  }
  box.count = kept.count;
  box.start.resize(shape.size());
  box.count.resize(shape.size());
  return kept.elements() > 0;
}

}  // namespace

void Transfer::Buffer::reserve(std::int64_t bytes, Device device, const Context& context) {
  if (!tensor_ || tensor_->bytes() < bytes) {
    tensor_.reset();
    tensor_ = Tensor::empty(Format("B"), {bytes}, DType::opaque(1), device, context);
    data_ = static_cast<std::byte*>(tensor_->mutable_data());
  }
}

Transfer::Transfer(Reader& reader, Writer& writer, Options options)
    : reader_(&reader), writer_(&writer), options_(std::move(options)) {}

void Transfer::carry(std::size_t array, const ArrayPlan& plan, const Move& move) {
  if (plan.output.bytes() == 0) {
    return;
  }
  const Recast* recast = plan.recast.get();
  const std::int64_t size = plan.output.element.size;
  const Extents output_shape = plan.output.stored_shape();
  const Extents& moved_shape = recast != nullptr ? recast->moved_shape : output_shape;
  const SplitShape source(recast != nullptr ? recast->shape : plan.input.stored_shape(), move.source_shape());
  const SplitShape destination(moved_shape, move.destination_shape());
  Access writing = writer_->access(array);
  writing.chunk.resize(moved_shape.size(), 1);
  Pass pass{
      .move = &move,
      .schedule = plan_schedule(move, source.translate(reader_->access(plan.source)), destination.translate(writing),
                                size, options_.memory / 4),
      .from = recast != nullptr ? recast->element : plan.input.element,
      .to = plan.output.element,
      .read = [&](const Box& box, std::byte* buffer) { source.read(*reader_, plan.source, box, buffer); },
      .write =
          [&](const Box& box, std::byte* bytes) {
            destination.for_each_stored(box, [&](const Box& stored) {
              if (Box kept = stored; recast == nullptr || crop(kept, output_shape, size, bytes)) {
                writer_->write(array, kept, {bytes, static_cast<std::size_t>(kept.elements() * size)});
              }
              bytes += stored.elements() * size;
            });
          },
      .advance = options_.advance,
  };
  if (writer_->fills_unwritten(array) && moved_shape == output_shape) {
    SparseTiles sparse(move.destination_shape(), destination.translate(writing), size);
    const Grid& grid = sparse.grid();
    if (product(grid.tile) * size <= options_.memory / 4 && sparse.add_written(*reader_, plan.source, source, move)) {
      pass.schedule = {.tile = move.unpermute(grid.tile)};
      pass.tiles = sparse.numbers();
      std::int64_t skipped = product(grid.shape);
      for (const std::int64_t number : *pass.tiles) {
        skipped -= grid[number].elements();
      }
      options_.advance(skipped * size);
    }
  }
  if (!pass.schedule.second_tile) {
    run(pass);
    return;
  }

  Scratch scratch(options_.output, size, options_.context);
  std::int64_t both_passes = 0;
  pass.advance = [&](std::int64_t bytes) {
    const std::int64_t before = std::exchange(both_passes, both_passes + bytes);
    options_.advance(both_passes / 2 - before / 2);
  };
  const Move stay = Move::identity(move.destination_shape());
  const Pass second{.move = &stay,
                    .schedule = {.tile = *pass.schedule.second_tile},
                    .from = pass.to,
                    .to = pass.to,
                    .read = [&](const Box& box, std::byte* buffer) { scratch.read(box, buffer); },
                    .write = pass.write,
                    .advance = pass.advance};
  pass.write = [&](const Box& box, const std::byte* bytes) { scratch.write(box, bytes); };
  run(pass);
  run(second);
}

void Transfer::run(const Pass& pass) {
  const Move& move = *pass.move;
  const Schedule& schedule = pass.schedule;
  const Grid grid = schedule.source_leads ? Grid{move.source_shape(), schedule.tile}
                                          : Grid{move.destination_shape(), move.permute(schedule.tile)};
  const auto source_box = [&](std::int64_t item) {
    const Box box = grid[pass.tiles ? (*pass.tiles)[item] : item];
    return schedule.source_leads ? box : move.to_source(box);
  };
  const std::int64_t tile_bytes = product(schedule.tile) * pass.from.size;
  for (std::int64_t slot = 0; slot < std::min<std::int64_t>(grid.size(), 2); ++slot) {
    inbound_[slot].reserve(tile_bytes, host(), options_.context);
    outbound_[slot].reserve(tile_bytes, host(), options_.context);
  }
  run_pipeline(
      pass.tiles ? std::ssize(*pass.tiles) : grid.size(),
      [&](std::int64_t item) { pass.read(source_box(item), inbound_[item % 2].data()); },
      [&](std::int64_t item) {
        const Box box = source_box(item);
        const std::int64_t bytes = box.elements() * pass.from.size;
        Buffer& from = inbound_[item % 2];
        Buffer& to = outbound_[item % 2];
        if (move.rearranges()) {
          rearrange(move, box.count, DType::opaque(pass.from.size), from.data(), to.data());
        } else {
          std::swap(from, to);
        }
        match_byte_order(pass.from, pass.to, {to.data(), static_cast<std::size_t>(bytes)});
        pass.advance(bytes);
      },
      [&](std::int64_t item) { pass.write(move.to_destination(source_box(item)), outbound_[item % 2].data()); });
}

void Transfer::rearrange(const Move& move, const Extents& count, DType dtype, std::byte* from, std::byte* to) {
  const Context& context = options_.context;
  const auto copy = [&](std::byte* source, std::byte* destination, Device device) {
    const Window window = move.source_window(count);
    TensorView(source + window.offset * dtype.size(), dtype, window.layout, device)
        .copy_to(TensorView(destination, dtype, move.destination_layout(count), device), context);
  };
  const Device device = options_.device;
  if (device.is_host()) {
    copy(from, to, Device::cpu());
    return;
  }
  const std::int64_t bytes = product(count) * dtype.size();
  const auto flat = [&](std::byte* data, Device where) {
    return TensorView(data, DType::opaque(1), Layout(Format("B"), {bytes}), where);
  };
  for (Buffer& buffer : on_device_) {
    buffer.reserve(bytes, device, context);
  }
  // One stream orders all three, and the download has finished on return, so both host buffers are free again.
  flat(from, host()).copy_to(flat(on_device_[0].data(), device), context);
  copy(on_device_[0].data(), on_device_[1].data(), device);
  flat(on_device_[1].data(), device).copy_to(flat(to, host()), context);
}

}  // namespace restride::files
