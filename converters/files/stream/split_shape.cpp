#include "files/stream/split_shape.hpp"

#include <algorithm>
#include <utility>

namespace restride::files {

SplitShape::SplitShape(Extents stored, Extents split) : stored_(std::move(stored)), split_(std::move(split)) {
  for (const std::int64_t extent : stored_) {
    std::size_t end = bounds_.back();
    for (std::int64_t covered = 1; covered < extent; ++end) {
      covered *= split_.at(end);
    }
    bounds_.push_back(end);
  }
}

Access SplitShape::translate(const Access& access) const {
  Access result{.kind = access.kind, .chunk = Extents(split_.size(), 1), .batch = access.batch};
  for (std::size_t axis = 0; access.kind == Access::Kind::chunked && axis < stored_.size(); ++axis) {
    std::int64_t rest = std::max<std::int64_t>(access.chunk.at(axis), 1);
    for (std::size_t part = bounds_[axis + 1]; part-- > bounds_[axis];) {
      result.chunk[part] = std::min(rest, split_[part]);
      rest = (rest - 1) / split_[part] + 1;
    }
  }
  return result;
}

Extents SplitShape::merged(const Extents& extents) const {
  Extents result;
  for (std::size_t axis = 0; axis < stored_.size(); ++axis) {
    result.push_back(product(std::span(extents).subspan(bounds_[axis], bounds_[axis + 1] - bounds_[axis])));
  }
  return result;
}

void SplitShape::for_each_stored(const Box& box, const std::function<void(const Box&)>& visit) const {
  // The ranges that the box has on each stored axis.
  std::vector<std::vector<std::pair<std::int64_t, std::int64_t>>> ranges(stored_.size());
  std::size_t looped = 0;
  for (std::size_t axis = 0; axis < stored_.size(); ++axis) {
    const auto part = [&](const Extents& values) {
      return Extents(values.data() + bounds_[axis], values.data() + bounds_[axis + 1]);
    };
    for_each_run(part(split_), {part(box.start), part(box.count)},
                 [&](std::int64_t first, std::int64_t count) { ranges[axis].emplace_back(first, count); });
    looped = ranges[axis].size() > 1 ? axis : looped;
  }
  // Axes before the last one that has gaps go an index at a time, which keeps the order of the elements.
  Box stored = Box::whole(stored_);
  const std::function<void(std::size_t)> descend = [&](std::size_t axis) {
    if (axis == stored_.size()) {
      visit(stored);
      return;
    }
    for (const auto& [first, count] : ranges[axis]) {
      stored.count[axis] = axis < looped ? 1 : count;
      for (stored.start[axis] = first; stored.start[axis] < first + count; stored.start[axis] += stored.count[axis]) {
        descend(axis + 1);
      }
    }
  };
  descend(0);
}

Box SplitShape::around(const Box& stored) const {
  Box box = Box::whole(split_);
  for (std::size_t axis = 0; axis < stored_.size(); ++axis) {
    std::int64_t first = stored.start[axis];
    std::int64_t last = first + stored.count[axis] - 1;
    std::int64_t step = stored_[axis];
    for (std::size_t part = bounds_[axis]; part < bounds_[axis + 1]; ++part, first %= step, last %= step) {
      step /= split_[part];
      box.start[part] = first / step;
      box.count[part] = last / step - first / step + 1;
      if (box.count[part] > 1) {
        break;
      }
    }
  }
  return box;
}

void SplitShape::read(Reader& reader, std::size_t array, const Box& box, std::byte* buffer) const {
  const std::int64_t size = reader.contents().arrays[array].element.size;
  for_each_stored(box, [&](const Box& stored) {
    const auto bytes = static_cast<std::size_t>(stored.elements() * size);
    reader.read(array, stored, {buffer, bytes});
    buffer += bytes;
  });
}

}  // namespace restride::files
