#include "cudnn/describe/window.hpp"

#include <algorithm>

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/describe/roles.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {

PerAxis SlidingWindow::positions(const Layout& image) const {
  PerAxis counts;
  for (int i = 0; i < space.rank(); ++i) {
    const std::int64_t padded = image.extents()[2 + i] + before[i] + after[i];
    if (keeps_empty && image.extents()[2 + i] == 0) {
      counts.push_back(0);
      continue;
    }
    if (padded < reach(i)) {
      fail(ErrorCode::mismatch, "the window spans ", reach(i), " along ", space[i], ", where the data has only ",
           padded, " with its padding");
    }
    counts.push_back(((padded - reach(i)) / stride[i]) + 1);
  }
  return counts;
}

void SlidingWindow::pad_to_same(std::span<const std::int64_t> extents) {
  if (std::max(std::ranges::max(before), std::ranges::max(after)) > 0) {
    fail(ErrorCode::invalid_argument, "\"same\" works out the padding at both ends; give no other padding with it");
  }
  for (int i = 0; i < space.rank(); ++i) {
    const std::int64_t last_start = (extents[i] - 1) / stride[i] * stride[i];
    const std::int64_t total = std::max<std::int64_t>(last_start + reach(i) - extents[i], 0);
    before[i] = total / 2;
    after[i] = total - before[i];
  }
  keeps_empty = true;
}

cuda::Windows SlidingWindow::undilated(const Layout& result) const {
  cuda::Windows windows;
  for (int i = 0; i < space.rank(); ++i) {
    const int at = 3 - space.rank() + i;
    windows.size.at(at) = static_cast<std::int32_t>(size[i]);
    windows.stride.at(at) = static_cast<std::int32_t>(stride[i]);
    windows.before.at(at) = static_cast<std::int32_t>(before[i]);
    windows.positions.at(at) = static_cast<std::int32_t>(result.extents()[2 + i]);
  }
  return windows;
}

Axes sliding_axes(const Axes& image) {
  const Axes space = spatial_axes(image);
  if (space.rank() < 1 || space.rank() > 3) {
    fail(ErrorCode::unsupported, "it takes 1 to 3 spatial axes beside ", image[0], " and ", image[1], ", not ",
         space.rank(), space.rank() > 0 ? concat(" (", space, ')') : "");
  }
  return space;
}

PerAxis for_each_axis(std::string_view name, const PerAxis& values, const Axes& space, std::int64_t least) {
  const auto rank = static_cast<std::size_t>(space.rank());
  if (values.size() != 1 && values.size() != rank) {
    fail(ErrorCode::invalid_argument, "the ", name, " is ", values, "; give one value, or one for each of ", space);
  }
  if (std::ranges::any_of(values, [&](std::int64_t value) { return value < least || value > max_elements; })) {
    fail(ErrorCode::invalid_argument, "the ", name, " is ", values, "; each value must be from ", least, " to ",
         max_elements);
  }
  return values.size() == rank ? values : PerAxis(rank, values.front());
}

std::vector<std::int64_t> image_extents(std::int64_t samples, std::int64_t channels, const PerAxis& space) {
  std::vector<std::int64_t> extents{samples, channels};
  std::ranges::copy(space, std::back_inserter(extents));
  return extents;
}

}  // namespace restride::cudnn
