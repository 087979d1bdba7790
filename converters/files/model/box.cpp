#include "files/model/box.hpp"

#include <algorithm>

namespace restride::files {

std::int64_t product(std::span<const std::int64_t> extents) noexcept {
  std::int64_t result = 1;
  for (const std::int64_t extent : extents) {
    result *= extent;
  }
  return result;
}

std::int64_t Box::elements() const noexcept { return product(count); }

Extents dense_strides(const Extents& shape) {
  Extents strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

std::int64_t Grid::size() const noexcept {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    count *= (shape[axis] - 1) / tile[axis] + 1;
  }
  return count;
}

Box Grid::operator[](std::int64_t number) const {
  Box box = Box::whole(shape);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const std::int64_t across = (shape[axis] - 1) / tile[axis] + 1;
    box.start[axis] = number % across * tile[axis];
    box.count[axis] = std::min(tile[axis], shape[axis] - box.start[axis]);
    number /= across;
  }
  return box;
}

std::int64_t Grid::number_at(const Extents& index) const {
  std::int64_t number = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    number = number * ((shape[axis] - 1) / tile[axis] + 1) + index[axis] / tile[axis];
  }
  return number;
}

Box Tiling::operator[](std::int64_t number) const {
  if (block.empty()) {
    return Grid{shape, tile}[number];
  }
  const Box outer = Grid{shape, block}[number / tiles_in_block()];
  Box box = Grid{block, tile}[number % tiles_in_block()];
  std::ranges::transform(box.start, outer.start, box.start.begin(), std::plus());
  return intersection(box, outer);
}

Box intersection(Box box, const Box& other) {
  for (std::size_t axis = 0; axis < box.start.size(); ++axis) {
    const std::int64_t end = std::min(box.start[axis] + box.count[axis], other.start[axis] + other.count[axis]);
    box.start[axis] = std::max(box.start[axis], other.start[axis]);
    box.count[axis] = std::max<std::int64_t>(end - box.start[axis], 0);
  }
  return box;
}

void for_each_run(std::span<const std::int64_t> shape, const Box& box,
                  const std::function<void(std::int64_t, std::int64_t)>& visit) {
  std::size_t outer = shape.size();
  std::int64_t run = 1;
  for (bool whole = true; whole && outer > 0;) {
    --outer;
    run *= box.count[outer];
    whole = box.count[outer] == shape[outer];
  }
  const std::int64_t runs = run == 0 ? 0 : box.elements() / run;
  for (std::int64_t number = 0; number < runs; ++number) {
    std::int64_t first = 0;
    std::int64_t stride = 1;
    std::int64_t rest = number;
    for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
      first += box.start[axis] * stride;
      if (axis < outer) {
        first += rest % box.count[axis] * stride;
        rest /= box.count[axis];
      }
    }
    visit(first, run);
  }
}

std::vector<Box> boxes_of_range(std::span<const std::int64_t> shape, std::int64_t first, std::int64_t count) {
  std::vector<Box> boxes;
  while (count > 0) {
    Box box{Extents(shape.size()), Extents(shape.size(), 1)};
    std::int64_t size = 1;
    std::int64_t rest = first;
    bool growing = true;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      box.start[axis] = rest % shape[axis];
      if (growing) {
        box.count[axis] = std::min(shape[axis] - box.start[axis], count / size);
        size *= box.count[axis];
        growing = box.count[axis] == shape[axis];
      }
    }
    boxes.push_back(std::move(box));
    first += size;
    count -= size;
  }
  return boxes;
}

void for_each_piece(const Box& box, const Extents& chunk, const std::function<void(const Box&)>& visit) {
  if (box.elements() == 0) {
    return;
  }
  Box piece = box;
  for (bool more = true; more;) {
    for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
      const std::int64_t start = piece.start[axis];
      piece.count[axis] = std::min(chunk[axis] - (start % chunk[axis]), box.start[axis] + box.count[axis] - start);
    }
    visit(piece);
    more = false;
    for (std::size_t axis = chunk.size(); !more && axis-- > 0;) {
      piece.start[axis] += piece.count[axis];
      more = piece.start[axis] < box.start[axis] + box.count[axis];
      piece.start[axis] = more ? piece.start[axis] : box.start[axis];
    }
  }
}

}  // namespace restride::files
