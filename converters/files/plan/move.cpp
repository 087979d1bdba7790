#include "files/plan/move.hpp"

#include <numeric>

#include "files/model/array_info.hpp"
#include "restride/error.hpp"

namespace restride::files {

Axes placeholder_axes(std::size_t rank) { return std::string_view("ABCDEFGHIJKLMNOPQRSTUVWXYZ").substr(0, rank); }

Move::Move(const Extents& shape, const std::vector<int>& permutation, const std::vector<bool>& flipped) {
  std::vector<std::size_t> position(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) {
      position[axis] = shape_.size();
      shape_.push_back(shape[axis]);
      flipped_.push_back(!flipped.empty() && flipped[axis]);
    }
  }
  for (const int axis : permutation) {
    if (axis >= 0 && shape[axis] != 1) {
      order_.push_back(position[axis]);
    }
  }
  if (std::ssize(shape_) > max_rank && rearranges()) {
    throw Error(ErrorCode::unsupported, "the shape " + shape_text(shape) + " has more than " +
                                            std::to_string(max_rank) +
                                            " axes to rearrange; write it to a .npy file, which keeps its order");
  }
}

Move Move::identity(const Extents& shape) {
  std::vector<int> permutation(shape.size());
  std::iota(permutation.begin(), permutation.end(), 0);
  return {shape, permutation};
}

std::size_t Move::kept_axes() const {
  std::size_t axis = 0;
  while (axis < order_.size() && order_[axis] == axis && !flipped_[axis]) {
    ++axis;
  }
  return axis;
}

Extents Move::permute(const Extents& values) const {
  Extents result(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    result[i] = values[order_[i]];
  }
  return result;
}

Extents Move::unpermute(const Extents& values) const {
  Extents result(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    result[order_[i]] = values[i];
  }
  return result;
}

Box Move::mirrored(Box box) const {
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (flipped_[axis]) {
      box.start[axis] = shape_[axis] - box.start[axis] - box.count[axis];
    }
  }
  return box;
}

Box Move::to_destination(const Box& box) const { return {permute(mirrored(box).start), permute(box.count)}; }

Box Move::to_source(const Box& box) const { return mirrored({unpermute(box.start), unpermute(box.count)}); }

Window Move::source_window(const Extents& count) const {
  Extents strides = dense_strides(count);
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < count.size(); ++axis) {
    if (flipped_[axis]) {
      offset += (count[axis] - 1) * strides[axis];
      strides[axis] = -strides[axis];
    }
  }
  return {Layout(placeholder_axes(count.size()), count, strides), offset};
}

Layout Move::destination_layout(const Extents& count) const {
  return {placeholder_axes(count.size()), count, unpermute(dense_strides(permute(count)))};
}

}  // namespace restride::files
