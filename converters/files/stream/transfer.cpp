#include "files/stream/transfer.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "files/io/output_file.hpp"
#include "files/plan/recast.hpp"
#include "files/stream/pipeline.hpp"
#include "files/stream/scratch.hpp"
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

std::int64_t Transfer::carry(std::size_t array, const ArrayPlan& plan, const Move& move) {
  if (plan.output.bytes() == 0) {
    return 0;
  }
  const Recast* recast = plan.recast.get();
  const std::int64_t size = plan.output.element.size;
  const Extents output_shape = plan.output.stored_shape();
  const Extents& moved_shape = recast != nullptr ? recast->moved_shape : output_shape;
  const SplitShape source(recast != nullptr ? recast->shape : plan.input.stored_shape(), move.source_shape());
  const SplitShape destination(moved_shape, move.destination_shape());
  const Route route =
      plan_route(*reader_, plan, move, writer_->access(array), writer_->fills_unwritten(array), options_.memory / 4);

  // Two passes, and tiles that are skipped, are reported as the one pass over all that they stand for.
  const std::int64_t total = moved_bytes(plan);
  const auto work = static_cast<long double>(route.first.elements()) * size +
                    static_cast<long double>(route.second ? route.second->elements() : 0) * size;
  long double done = 0;
  std::int64_t reported = 0;
  const auto report = [&](std::int64_t now) { options_.advance(now - std::exchange(reported, now)); };
  const Pass pass{
      .move = &move,
      .leg = &route.first,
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
      .advance =
          [&](std::int64_t bytes) {
            report(std::min(std::llround((done += bytes) / work * total), static_cast<long long>(total)));
          },
  };
  if (route.second) {
    run_twice(array, plan, route, pass);
  } else if (!options_.part || options_.part->pass == 1) {
    run(pass, array);
  }
  if (reported < total) {
    report(total);
  }
  return route.scratch_bytes;
}

std::pair<std::int64_t, std::int64_t> Transfer::share_of(const Leg& leg, std::size_t array, std::int64_t part) const {
  const std::int64_t parts = options_.part ? options_.part->count : 1;
  part = (part + static_cast<std::int64_t>(array)) % parts;
  return {leg.first_of(part, parts), leg.first_of(part + 1, parts)};
}

void Transfer::run_twice(std::size_t array, const ArrayPlan& plan, const Route& route, Pass first) {
  const std::int64_t size = first.to.size;
  const std::optional<Part>& part = options_.part;
  const auto path_of = [&](std::int64_t number) {
    return part->folder + "/" + std::to_string(array) + "-" + std::to_string(number);
  };
  if (part && part->pass == 0) {
    OutputFile file(path_of(part->number), Existing::replace);
    std::int64_t end = 0;
    first.write = [&](const Box& box, const std::byte* bytes) {
      file.write(std::exchange(end, end + box.elements() * size),
                 {bytes, static_cast<std::size_t>(box.elements() * size)});
    };
    run(first, array);
    file.publish();
    return;
  }
  std::vector<std::byte> fill = route.first.numbers ? plan.output.chunking->fill : std::vector<std::byte>();
  match_byte_order(little_endian(first.to), first.to, fill);
  Scratch scratch(options_.output, size, fill, options_.context);
  const Move stay = Move::identity(first.move->destination_shape());
  const Pass second{.move = &stay,
                    .leg = &*route.second,
                    .from = first.to,
                    .to = first.to,
                    .read = [&](const Box& box, std::byte* buffer) { scratch.read(box, buffer); },
                    .write = first.write,
                    .advance = first.advance,
                    .in_place = true};
  for (std::int64_t number = 0; part && number < part->count; ++number) {
    for (auto [item, end] = share_of(route.first, array, number); item < end; ++item) {
      if (const Box box = route.first[item]; box.elements() > 0) {
        scratch.adopt(first.move->to_destination(box), path_of(number));
      }
    }
  }
  if (!part) {
    scratch.check_room(route.scratch_bytes);
    first.write = [&](const Box& box, const std::byte* bytes) { scratch.write(box, bytes); };
    run(first, array);
  }
  inbound_ = outbound_ = {};
  run(second, array);
  inbound_ = {};
}

void Transfer::run(const Pass& pass, std::size_t array) {
  const Move& move = *pass.move;
  const Leg& leg = *pass.leg;
  const auto [first, end] = share_of(leg, array, options_.part ? options_.part->number : 0);
  const auto source_box = [&, first = first](std::int64_t item) {
    return leg.source_leads ? leg[first + item] : move.to_source(leg[first + item]);
  };
  const auto unless_empty = [&](const auto& stage) {
    return [&source_box, stage](std::int64_t item) {
      if (const Box box = source_box(item); box.elements() > 0) {
        stage(box, item % 2);
      }
    };
  };
  const std::int64_t tile_bytes = product(leg.tiling.tile) * pass.from.size;
  for (std::int64_t slot = 0; slot < std::min<std::int64_t>(end - first, 2); ++slot) {
    inbound_[slot].reserve(tile_bytes, host(), options_.context);
    if (!pass.in_place) {
      outbound_[slot].reserve(tile_bytes, host(), options_.context);
    }
  }
  std::array<Buffer, 2>& outbound = pass.in_place ? inbound_ : outbound_;
  run_pipeline(end - first,
               unless_empty([&](const Box& box, std::int64_t slot) { pass.read(box, inbound_[slot].data()); }),
               unless_empty([&](const Box& box, std::int64_t slot) {
                 const std::int64_t bytes = box.elements() * pass.from.size;
                 Buffer& from = inbound_[slot];
                 Buffer& to = outbound[slot];
                 if (move.rearranges()) {
                   rearrange(move, box.count, DType::opaque(pass.from.size), from.data(), to.data());
                 } else if (!pass.in_place) {
                   std::swap(from, to);
                 }
                 match_byte_order(pass.from, pass.to, {to.data(), static_cast<std::size_t>(bytes)});
                 pass.advance(bytes);
               }),
               unless_empty([&](const Box& box, std::int64_t slot) {
                 pass.write(move.to_destination(box), outbound[slot].data());
               }),
               pass.in_place);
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
