#include <algorithm>

#include "layout/checked.hpp"
#include "restride/layout.hpp"

namespace restride {
namespace {

/// Collects the axes of a new layout, in subscript order.
class Builder {
 public:
  explicit Builder(const Layout& from) : from_(from) {}

  void add(char letter, std::int64_t extent, std::int64_t stride) {
    if (count_ == max_rank) {
      fail(ErrorCode::invalid_argument, "cannot add an axis to ", from_, ": there can be at most ", max_rank, " axes");
    }
    letters_[count_] = letter;
    extents_[count_] = extent;
    strides_[count_++] = stride;
  }
  void keep(int position) { add(from_.axes()[position], from_.extents()[position], from_.strides()[position]); }
  void keep(int begin, int end) {
    for (int position = begin; position < end; ++position) {
      keep(position);
    }
  }
  [[nodiscard]] Layout build() const {
    return {std::string_view(letters_.data(), count_), std::span(extents_.data(), count_),
            std::span(strides_.data(), count_)};
  }

 private:
  const Layout& from_;
  std::array<char, max_rank> letters_{};
  std::array<std::int64_t, max_rank> extents_{};
  std::array<std::int64_t, max_rank> strides_{};
  std::size_t count_ = 0;
};

Layout with_axis(const Layout& layout, int position, std::int64_t extent, std::int64_t stride) {
  Builder builder(layout);
  builder.keep(0, position);
  builder.add(layout.axes()[position], extent, stride);
  builder.keep(position + 1, layout.rank());
  return builder.build();
}

}  // namespace

Layout Layout::view(const Axes& axes) const {
  if (!axes_.is_permutation_of(axes)) {
    fail(ErrorCode::mismatch, "view: \"", axes, "\" must have the same letters as ", *this,
         "; use add_axis, drop_axis or rename to change them");
  }
  return conform(axes);
}

Layout Layout::conform(const Axes& axes) const {
  if (axes == axes_) {
    return *this;
  }
  for (int i = 0; i < rank(); ++i) {
    if (extents_[i] != 1 && !axes.contains(axes_[i])) {
      fail(ErrorCode::mismatch, "cannot take ", *this, " to \"", axes, "\", which has no axis ", axes_[i],
           ": its extent is ", extents_[i], ", and only an axis of extent 1 can be dropped");
    }
  }
  if (block_) {
    const Layout kept = blocks().conform(axes);
    return axes.contains(block_.axis) ? with_lanes(kept, block_.axis) : kept;
  }
  Builder builder(*this);
  for (const char letter : axes.letters()) {
    if (const int position = axes_.find(letter); position >= 0) {
      builder.keep(position);
    } else {
      builder.add(letter, 1, 1);
    }
  }
  return builder.build();
}

Layout Layout::rename(const Axes& axes) const {
  if (block_) {
    const Layout renamed = blocks().rename(axes);
    return with_lanes(renamed, axes[axes_.find(block_.axis)]);
  }
  return {axes, extents(), strides()};
}

Window Layout::slice(char axis, const Slice& range) const {
  const int position = axes_.position(axis);
  if (block_) {
    const Window window = blocks("slice or flip the blocked axis of", std::string_view(&axis, 1)).slice(axis, range);
    return {with_lanes(window.layout, block_.axis), window.offset};
  }
  if (range.step == 0) {
    fail(ErrorCode::invalid_argument, "slice: the step along ", axis, " of ", *this, " is 0; use broadcast to repeat");
  }
  const std::int64_t extent = extents_[position];
  const std::int64_t stride = strides_[position];
  const bool forward = range.step > 0;
  const std::int64_t lowest = forward ? 0 : -1;
  const std::int64_t highest = lowest + extent;
  const auto bound = [&](const std::optional<std::int64_t>& given, std::int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, lowest, highest) : otherwise;
  };
  const std::int64_t start = bound(range.start, forward ? lowest : highest);
  const std::int64_t stop = bound(range.stop, forward ? highest : lowest);
  const bool any = forward ? start < stop : start > stop;
  const std::int64_t length = any ? (stop - start - (forward ? 1 : -1)) / range.step + 1 : 0;
  // With two or more elements the step lies inside the axis, so the new stride cannot overflow.
  const Layout layout = with_axis(*this, position, length, length > 1 ? stride * range.step : stride);
  return {layout, layout.size() > 0 ? start * stride : 0};
}

Window Layout::flip(char axis) const { return slice(axis, {.step = -1}); }

Layout Layout::split(char axis, const Axes& parts, Integers extents) const {
  const int position = axes_.position(axis);
  if (block_) {
    return with_lanes(blocks("split the blocked axis of", std::string_view(&axis, 1)).split(axis, parts, extents),
                      block_.axis);
  }
  const std::int64_t whole = extents_[position];
  if (std::ssize(extents) != parts.rank()) {
    fail(ErrorCode::mismatch, "split: \"", parts, "\" needs ", parts.rank(), " extents, but got ", extents);
  }
  const auto unknowns = std::ranges::count(extents, -1);
  if (unknowns > 1 || std::ranges::any_of(extents, [](std::int64_t extent) { return extent < -1; })) {
    fail(ErrorCode::invalid_argument, "split: in the extents ", extents, " one may be -1, and no other negative");
  }
  Checked checked;
  std::int64_t known = 1;
  for (const std::int64_t extent : extents) {
    known = checked.multiply(known, extent == -1 ? 1 : extent);
  }
  if (checked.overflowed() || (unknowns == 1 ? known == 0 || whole % known != 0 : known != whole)) {
    fail(ErrorCode::mismatch, "split: the extents ", extents, " of \"", parts, "\" do not multiply to ", whole,
         ", the extent of ", axis, " in ", *this);
  }
  Builder builder(*this);
  builder.keep(0, position);
  std::int64_t inner = whole;
  for (int i = 0; i < parts.rank(); ++i) {
    const std::int64_t extent = extents[i] == -1 ? whole / known : extents[i];
    inner = whole == 0 ? 0 : inner / extent;
    // Only a leading part of extent 1 can overflow, and its stride is never used.
    builder.add(parts[i], extent, checked.multiply(inner, strides_[position]));
  }
  builder.keep(position + 1, rank());
  return builder.build();
}

Layout Layout::merge(const Axes& parts, char axis) const {
  if (parts.rank() == 0) {
    fail(ErrorCode::invalid_argument, "merge: name at least one axis of ", *this);
  }
  if (block_) {
    return with_lanes(blocks("merge the blocked axis of", parts).merge(parts, axis), block_.axis);
  }
  int leftmost = rank();
  std::int64_t extent = 1;
  std::int64_t stride = 1;
  for (int i = parts.rank(); i-- > 0;) {
    const int position = axes_.position(parts[i]);
    leftmost = std::min(leftmost, position);
    Checked checked;
    if (extent == 1) {
      stride = strides_[position];
    } else if (size_ > 0 && extents_[position] > 1 &&
               (strides_[position] != checked.multiply(extent, stride) || checked.overflowed())) {
      fail(ErrorCode::copy_required, "merge: no single stride covers \"", parts, "\" in ", *this,
           "; first convert to a format that stores these axes next to each other, in this order");
    }
    extent *= extents_[position];
  }
  Builder builder(*this);
  for (int position = 0; position < rank(); ++position) {
    if (position == leftmost) {
      builder.add(axis, extent, size_ > 0 ? stride : 1);
    } else if (!parts.contains(axes_[position])) {
      builder.keep(position);
    }
  }
  return builder.build();
}

Layout Layout::broadcast(char axis, std::int64_t extent) const {
  if (block_) {
    return with_lanes(blocks("broadcast the blocked axis of", std::string_view(&axis, 1)).broadcast(axis, extent),
                      block_.axis);
  }
  const int position = axes_.find(axis);
  if (position < 0) {
    return with_axis(add_axis(axis), 0, extent, 0);
  }
  if (extents_[position] == extent) {
    return *this;
  }
  if (extents_[position] != 1) {
    fail(ErrorCode::mismatch, "broadcast: only an axis of extent 1 can be repeated to ", extent, ", but ", axis,
         " has extent ", extents_[position], " in ", *this);
  }
  return with_axis(*this, position, extent, 0);
}

Layout Layout::add_axis(char axis, int position) const {
  const int at = position < 0 ? position + rank() + 1 : position;
  if (at < 0 || at > rank()) {
    fail(ErrorCode::out_of_range, "add_axis: position ", position, " is outside ", -rank() - 1, " to ", rank(), " for ",
         *this);
  }
  if (block_) {
    return with_lanes(blocks().add_axis(axis, position), block_.axis);
  }
  Builder builder(*this);
  builder.keep(0, at);
  builder.add(axis, 1, 1);
  builder.keep(at, rank());
  return builder.build();
}

Layout Layout::drop_axis(char axis) const {
  const int position = axes_.position(axis);
  if (extents_[position] != 1) {
    fail(ErrorCode::mismatch, "drop_axis: ", axis, " has extent ", extents_[position], " in ", *this,
         "; slice it to extent 1 first");
  }
  if (block_) {
    const Layout kept = blocks().drop_axis(axis);
    return axes_[position] == block_.axis ? kept : with_lanes(kept, block_.axis);
  }
  Builder builder(*this);
  builder.keep(0, position);
  builder.keep(position + 1, rank());
  return builder.build();
}

}  // namespace restride
