#include "files/stream/recast_reader.hpp"

#include <algorithm>
#include <functional>

#include "files/model/array_info.hpp"
#include "files/plan/schedule.hpp"
#include "files/stream/saturation.hpp"

namespace restride::files {
namespace {

/// Keeps the indices of `axis` from `first` up to `end`.
Box limited(Box box, std::size_t axis, std::int64_t first, std::int64_t end) {
  end = std::min(end, box.start[axis] + box.count[axis]);
  box.start[axis] = std::max(first, box.start[axis]);
  box.count[axis] = std::max<std::int64_t>(end - box.start[axis], 0);
  return box;
}

bool has_channels_in_lanes(const Recast& recast) {
  return recast.padding && recast.padding->lanes && recast.channels == recast.padding->axis;
}

/// The boxes of `piece` that hold elements rather than padding, each with its channels along one axis. Some are empty.
std::vector<Box> parts_of(const Box& piece, const Recast& recast) {
  if (!recast.padding) {
    return {piece};
  }
  const auto& [axis, lanes, extent] = *recast.padding;
  if (!lanes) {
    return {limited(piece, axis, 0, extent)};
  }
  const std::int64_t size = recast.shape[*lanes];
  const std::int64_t full = extent / size;
  std::vector parts{limited(limited(piece, axis, full, full + 1), *lanes, 0, extent % size)};
  const Box rest = limited(piece, axis, 0, full);
  const std::int64_t step = has_channels_in_lanes(recast) ? 1 : rest.count[axis];
  for (std::int64_t block = rest.start[axis]; block < rest.start[axis] + rest.count[axis]; block += step) {
    parts.push_back(limited(rest, axis, block, block + step));
  }
  return parts;
}

}  // namespace

RecastReader::RecastReader(Reader& stored, std::int64_t memory, Context context)
    : stored_(&stored), memory_(memory), context_(std::move(context)) {}

void RecastReader::recast(std::size_t array, const Recast& recast, bool counts_clamped) {
  if (!changed_) {
    changed_ = stored_->contents();
  }
  ArrayInfo& info = changed_->arrays[array];
  const std::optional<DType> type = number_type(info.element);
  entries_[array] = {&recast,
                     counts_clamped && type && recast.values && !recast.packing && may_saturate(*type, *recast.values)};
  info.element = recast.element;
  info.shape = recast.shape;
  info.column_major = false;
}

Access RecastReader::access(std::size_t array) const {
  Access access = stored_->access(array);
  if (access.kind == Access::Kind::chunked && entries_.contains(array)) {
    const Extents& shape = contents().arrays[array].shape;
    const Extents stored = stored_->contents().arrays[array].stored_shape();
    // Padding costs nothing to read, and no chunk is decoded twice if a tile takes it along.
    for (std::size_t axis = 0; axis < stored.size(); ++axis) {
      access.chunk[axis] = access.chunk[axis] < stored[axis] ? access.chunk[axis] : shape[axis];
    }
    access.chunk.resize(shape.size(), 1);
  }
  return access;
}

std::optional<Written> RecastReader::written(std::size_t array) {
  if (const auto found = entries_.find(array); found != entries_.end()) {
    const Recast& recast = *found->second.recast;
    const Extents shape = stored_->contents().arrays[array].stored_shape();
    // Padding and channels give unwritten elements different values, and those that saturate must be counted.
    if (recast.padding || recast.channels || recast.shape != shape || found->second.counts_clamped) {
      return std::nullopt;
    }
  }
  return stored_->written(array);
}

std::int64_t RecastReader::clamped(std::size_t array) const {
  return entries_.contains(array) ? entries_.at(array).clamped : 0;
}

void RecastReader::read(std::size_t array, const Box& box, std::span<std::byte> buffer) {
  if (!entries_.contains(array)) {
    stored_->read(array, box, buffer);
    return;
  }
  const Recast& recast = *entries_.at(array).recast;
  const ArrayInfo& info = stored_->contents().arrays[array];
  const Extents shape = info.stored_shape();
  Box wanted = box;
  std::transform(recast.origin.begin(), recast.origin.end(), wanted.start.begin(), wanted.start.begin(),
                 [](std::int64_t origin, std::int64_t start) { return start - origin; });
  Box present = wanted;
  for (std::size_t axis = 0; axis < box.count.size(); ++axis) {
    present = limited(present, axis, 0, axis < shape.size() ? shape[axis] : 1);
  }
  const bool padded = recast.padding || present.count != box.count;
  if (padded) {
    std::ranges::fill(buffer, std::byte{});
  }
  if (present.elements() == 0) {
    return;
  }
  present.start.resize(shape.size());
  present.count.resize(shape.size());
  if (!padded && !recast.values) {
    stored_->read(array, present, buffer);
    return;
  }

  Access access = stored_->access(array);
  for (std::size_t axis = 0; access.kind == Access::Kind::chunked && axis < shape.size(); ++axis) {
    access.chunk[axis] = std::min(access.chunk[axis], present.count[axis]);
  }
  const Grid pieces{present.count, natural_tile(present.count, access, info.element.size, memory_)};
  for (std::int64_t number = 0; number < pieces.size(); ++number) {
    Box piece = pieces[number];
    std::ranges::transform(piece.start, present.start, piece.start.begin(), std::plus());
    const auto size = static_cast<std::size_t>(piece.elements() * info.element.size);
    if (size > buffer_.size()) {
      buffer_ = std::vector<std::byte>();  // So that the old and the new are not held at once.
      buffer_.resize(size);
    }
    const std::span bytes(buffer_.data(), size);
    stored_->read(array, piece, bytes);
    match_byte_order(info.element, recast.element, bytes);
    for (const Box& part : parts_of(piece, recast)) {
      if (part.elements() > 0) {
        convert(array, part, piece, wanted, buffer.data());
      }
    }
  }
}

void RecastReader::convert(std::size_t array, const Box& part, const Box& piece, const Box& box,
                           std::byte* destination) {
  Entry& entry = entries_.at(array);
  const Recast& recast = *entry.recast;
  const ElementType& element = stored_->contents().arrays[array].element;
  std::string letters = letters_without_c(part.count.size());
  Transform values = recast.values.value_or(Transform{});
  if (recast.channels) {
    std::size_t axis = *recast.channels;
    std::int64_t first = part.start[axis];
    if (recast.padding && recast.padding->lanes && has_channels_in_lanes(recast)) {
      axis = *recast.padding->lanes;
      first = first * recast.shape[axis] + part.start[axis];
    }
    letters[axis] = 'C';
    values = for_channels(values, first, part.count[axis]);
  }
  const auto view = [&](std::byte* data, DType dtype, const Box& within) {
    Extents strides = dense_strides(within.count);
    strides.resize(part.count.size());
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      data += (part.start[axis] - within.start[axis]) * strides[axis] * dtype.size();
    }
    return TensorView(data, dtype, Layout(letters, part.count, strides));
  };
  const DType from = recast.values ? DType(element.name) : DType::opaque(element.size);
  const TensorView source = view(buffer_.data(), from, piece);
  if (recast.packing) {
    repack(view(buffer_.data(), recast.packing->stored, piece), view(destination, *values.dtype, box), *recast.packing,
           thread_count(context_.threads));
    return;
  }
  source.copy_to(view(destination, values.dtype.value_or(from), box), context_, values);
  if (entry.counts_clamped) {
    entry.clamped += count_saturated(source, values);
  }
}

ValueRange measure_range(Reader& stored, const ArrayPlan& plan, std::int64_t memory,
                         const std::function<void(std::int64_t)>& advance) {
  const ElementType& element = plan.input.element;
  const Packing& packing = *plan.recast->packing;
  ValueRange range;
  if (plan.input.bytes() == 0) {
    return range;
  }
  Access access = stored.access(plan.source);
  const Extents shape = plan.input.stored_shape();
  std::ranges::transform(access.chunk, shape, access.chunk.begin(), std::ranges::min);
  const Tiling tiling = natural_tiling(shape, access, element.size, memory);
  ByteBuffer buffer;
  for (std::int64_t number = 0; number < tiling.size(); ++number) {
    if (const Box box = tiling[number]; box.elements() > 0) {
      const std::span bytes = buffer.take(static_cast<std::size_t>(box.elements() * element.size));
      stored.read(plan.source, box, bytes);
      match_byte_order(element, little_endian(element), bytes);
      range.include(TensorView(bytes.data(), packing.stored, Layout(Format("X"), {box.elements()})), packing);
      advance(std::ssize(bytes));
    }
  }
  return range;
}

}  // namespace restride::files
